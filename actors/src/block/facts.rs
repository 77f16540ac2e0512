//! What an agent's actor knows that others may read without asking it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use troupe_protocol::meta::SESSION_PREFIX;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Facts {
    pub activity: Activity,
    pub was_interrupted: bool,
    pub resume_failed: bool,
    pub is_over_budget: bool,
}

/// Of the lines that an agent's processes have printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Activity {
    first_ms: Option<u64>,
    last_ms: Option<u64>,
    lines: u64,
    bytes: u64,
}

impl Activity {
    pub fn count(&mut self, line: &[u8], now_ms: u64) {
        self.first_ms.get_or_insert(now_ms);
        (self.last_ms, self.lines, self.bytes) =
            (Some(now_ms), self.lines + 1, self.bytes + line.len() as u64);
    }
}

impl Facts {
    pub fn shown(self, pid: Option<u32>) -> impl Iterator<Item = (String, Value)> {
        let Activity { first_ms, last_ms, lines, bytes } = self.activity;
        let keys = [
            ("active_pid", pid.map(Value::from)),
            ("start_ts_ms", first_ms.map(Value::from)),
            ("last_activity_ms", last_ms.map(Value::from)),
            ("line_count", first_ms.map(|_| lines.into())),
            ("token_estimate", first_ms.map(|_| (bytes / 4).into())),
            ("was_interrupted", self.was_interrupted.then_some(true.into())),
            ("resume_failed", self.resume_failed.then_some(true.into())),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((format!("{SESSION_PREFIX}{key}"), value?)))
    }
}
