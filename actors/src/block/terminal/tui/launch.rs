//! Starting an agent in its own interface, with our hooks and MCP servers given by flag.
//! The user's own settings are never edited.

use std::path::Path;

use serde_json::{Value, json};
use uuid::Uuid;

use super::profile::{Profile, Wiring};
use crate::block::agent::driver::{Start, mcp};
use crate::block::shell::Invocation;

impl Profile {
    /// `more` are the block's own arguments, and files go in `dir`.
    pub(in crate::block) fn invocation(&self, start: &Start, more: &[String], dir: &Path) -> Invocation {
        let (flags, setup) = (&self.flags, &start.setup);
        let chosen = [
            (&flags.resume, &start.session),
            (&flags.model, &setup.model),
            (&flags.effort, &setup.effort),
            (&flags.mode, &setup.mode),
        ];
        let chosen = chosen.into_iter().flat_map(|(words, value)| {
            value.iter().flat_map(|value| words.iter().map(|word| word.replace("{}", value)))
        });
        let mut own = match self.wiring {
            Some(Wiring::Claude) => claude(start, dir),
            Some(Wiring::Codex) => codex(start),
            Some(Wiring::Gemini) => gemini(start, more),
            None => Invocation::default(),
        };
        own.args = chosen.chain(self.args.clone()).chain(own.args).chain(more.to_vec()).collect();
        own
    }
}

fn claude(start: &Start, dir: &Path) -> Invocation {
    let events = ["UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure"];
    let hooks: Value = events
        .into_iter()
        .map(|event| (event, json!([{"hooks": [{"type": "command", "command": "troupe hook claude"}]}])))
        .collect();
    let (file, mut invocation) = (dir.join("settings.json"), mcp::for_claude(&start.setup.mcp, dir));
    // This flag is last, so that none with several values takes the block's own arguments.
    invocation.args.push(format!("--settings={}", file.display()));
    invocation.files.push((file, json!({"hooks": hooks}).to_string()));
    invocation
}

/// Codex's hooks proper would each have to be reviewed in a dialog. `notify` tells of a turn's end.
fn codex(start: &Start) -> Invocation {
    let mut invocation = Invocation::default();
    invocation.args = mcp::for_codex_flags(&start.setup.mcp, false, &mut invocation.env);
    invocation.args.extend(["-c", r#"notify=["troupe","hook","codex"]"#].map(str::to_owned));
    invocation
}

/// Gemini CLI takes hooks and servers only from the user's own settings, or from a file that root owns. Naming
/// its conversation at least lets us find its answers, and resume it.
fn gemini(start: &Start, more: &[String]) -> Invocation {
    let chooses = |arg: &String| arg == "-r" || arg.starts_with("--resume") || arg.starts_with("--session");
    let is_new = start.session.is_none() && !more.iter().any(chooses);
    Invocation {
        args: Vec::from_iter(is_new.then(|| format!("--session-id={}", Uuid::new_v4()))),
        ..Invocation::default()
    }
}
