//! Any command as an agent: the message on stdin, the answer on stdout, and success by exit status 0.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use troupe_protocol::keeper::Exit;
use troupe_protocol::{EntryBody, TurnStatus, limits};
use uuid::Uuid;

use super::{Out, Prompt, Protocol, Signal};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::block::agent) struct Plain {
    said: String,
}

impl Protocol for Plain {
    fn can_resume(&self) -> bool {
        false
    }

    fn prompt(&mut self, id: Uuid, Prompt { text, .. }: Prompt, out: &mut Out) {
        let line = Signal::Write(format!("{}\n", text.strip_suffix('\n').unwrap_or(&text)));
        out.extend([line, Signal::CloseStdin, Signal::TurnBegan { session: None }, Signal::Accepted(id)]);
    }

    fn line(&mut self, line: &[u8], _: u64, out: &mut Out) {
        let line = String::from_utf8_lossy(line) + "\n";
        if self.said.len() + line.len() > limits::ANSWER_BYTES {
            return out.push(Signal::Broken(format!(
                "its answer is over the limit of {} MiB",
                limits::ANSWER_BYTES >> 20
            )));
        }
        self.said.push_str(&line);
        out.push(Signal::Delta(line.into_owned()));
    }

    fn frame(&mut self, _: &Value, _: u64, _: &mut Out) {}

    fn exited(&mut self, exit: Option<Exit>, _: &str, out: &mut Out) {
        let text = std::mem::take(&mut self.said).trim_end_matches('\n').to_owned();
        out.extend((!text.is_empty()).then_some(Signal::Entry(EntryBody::Text { text })));
        out.extend((exit == Some(Exit::Code(0))).then(|| Signal::ended([], TurnStatus::Completed, None)));
    }
}
