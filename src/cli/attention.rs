use troupe_protocol::command::{ListBlocks, ListCalls};
use troupe_protocol::text::spelled_out;
use troupe_protocol::{Call, CallKind};

use super::support::{Client, label, output};
use crate::failure::Failure;

/// List what is waiting for you, oldest first
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        let calls = client.insist(&ListCalls {})?.attention;
        if self.json {
            return output::json(&calls);
        } else if calls.is_empty() {
            output::remark("nothing is waiting for you");
            return Ok(());
        }
        let blocks = client.insist(&ListBlocks { fleet: Some(true), ..ListBlocks::default() })?;
        for call in calls {
            let block = blocks.iter().find(|block| Some(block.blockid) == call.block_id);
            let asker = block.map(label);
            let (key, kind, age) = (call.key.short(), call.kind, output::age(call.since_ms));
            let whole = whole_text(&call);
            let from = asker.map(|asker| format!(" from {asker}")).unwrap_or_default();
            let on = call.node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
            output::line(format_args!(
                "{key}  {kind}{from}{on}, {age} ago\n  | {whole}\n  {}",
                how_to_answer(&call)
            ))?;
        }
        Ok(())
    }
}

/// All of it is shown, since the end of a long command matters as much as its start.
pub fn whole_text(call: &Call) -> String {
    let options = call.options.iter().filter_map(|option| match call.kind {
        CallKind::Question => Some(format!("\n- {}", option.label)),
        _ if [Call::ALLOW, Call::DENY, Call::DONE].contains(&&*option.id) => None,
        _ => Some(format!("\n({}: {})", option.id, option.label)),
    });
    let whole: String = [call.detail.as_ref().unwrap_or(&call.text).clone()]
        .into_iter()
        .chain(call.url.iter().map(|url| format!("\n{url}")))
        .chain(options)
        .collect();
    spelled_out(&whole).replace('\n', "\n  | ")
}

pub fn how_to_answer(call: &Call) -> String {
    let answers = match call.kind {
        _ if call.in_terminal && call.options.is_empty() => {
            return format!("troupe attach {}", call.block_id.map(|id| id.short()).unwrap_or_default());
        }
        _ if call.is_secret => "-|deny".to_owned(),
        CallKind::Question => "TEXT".to_owned(),
        _ => call.options.iter().map(|option| &*option.id).collect::<Vec<_>>().join("|"),
    };
    format!("troupe answer {} {answers}", call.key.short())
}
