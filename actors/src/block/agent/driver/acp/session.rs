//! From `initialize` to a session that is ready: new or reopened, with its model and mode chosen.

use serde_json::{Value, json};

use super::super::json::{list, text, word};
use super::super::rpc::explain;
use super::super::{Out, Protocol, Signal, mcp};
use super::{Acp, Asked, Stage};
use troupe_protocol::McpTransport;

const RESOURCE_NOT_FOUND: i64 = -32002;

/// How agents say that they have no such session, in lower case.
const STALE: [&str; 5] = [
    "session not found",
    "no session found",
    "unknown session",
    "invalid session identifier",
    "no previous sessions",
];

impl Acp {
    pub(super) fn offers(&self, feature: &str) -> bool {
        self.capabilities["sessionCapabilities"][feature].is_object()
    }

    pub(super) fn opening(
        &mut self,
        asked: Asked,
        outcome: Result<&Value, &Value>,
        now_ms: u64,
        out: &mut Out,
    ) {
        match (asked, outcome) {
            (Asked::Initialize, Ok(result)) if result["protocolVersion"] != 1 => {
                out.push(Signal::Broken(format!(
                    "it speaks version {} of ACP, and troupe speaks 1",
                    result["protocolVersion"]
                )));
            }
            (Asked::Initialize, Ok(result)) => {
                self.capabilities = result["agentCapabilities"].clone();
                let remote = &self.capabilities["mcpCapabilities"];
                let has = |transport: McpTransport| {
                    transport == McpTransport::Stdio || remote[transport.to_string()] == true
                };
                self.start.setup.mcp = mcp::usable(&self.start.setup.mcp, has, out);
                if self.start.session.is_some() && !self.can_resume() {
                    self.start_afresh(out)
                } else {
                    self.open(out)
                }
            }
            (Asked::Reopen { replays }, Ok(result)) => {
                // The replay can go on after the reply.
                if replays {
                    self.wait_for_quiet(now_ms);
                }
                self.opened(result, out);
            }
            (Asked::New, Ok(result)) => self.opened(result, out),
            (Asked::Reopen { .. }, Err(error)) => {
                let why = explain(error);
                if error["code"] == RESOURCE_NOT_FOUND
                    || STALE.iter().any(|stale| why.to_lowercase().contains(stale))
                {
                    self.start_afresh(out);
                } else if self.offers("list") {
                    // OpenCode has one error for a missing session and for a passing failure.
                    self.list(why, &Value::Null, out);
                } else {
                    out.push(Signal::Broken(why));
                }
            }
            (Asked::List(why), Ok(result)) => {
                if list(&result["sessions"])
                    .iter()
                    .any(|session| session["sessionId"].as_str() == self.start.session.as_deref())
                {
                    out.push(Signal::Broken(why));
                } else if result["nextCursor"].is_string() {
                    self.list(why, &result["nextCursor"], out);
                } else {
                    self.start_afresh(out);
                }
            }
            (Asked::List(why), Err(_)) => out.push(Signal::Broken(why)),
            (Asked::Configure | Asked::Prompt, Ok(_)) => self.configure(out),
            (_, Err(error)) => out.push(Signal::Broken(explain(error))),
        }
    }

    fn open(&mut self, out: &mut Out) {
        let params = json!({"sessionId": self.start.session, "cwd": self.start.cwd, "mcpServers": mcp::for_acp(&self.start.setup.mcp)});
        let (asked, method) = match self.start.session {
            None => (Asked::New, "session/new"),
            Some(_) if self.offers("resume") => (Asked::Reopen { replays: false }, "session/resume"),
            Some(_) => (Asked::Reopen { replays: true }, "session/load"),
        };
        out.push(self.rpc.request(asked, method, params));
    }

    fn list(&mut self, why: String, cursor: &Value, out: &mut Out) {
        out.push(self.rpc.request(
            Asked::List(why),
            "session/list",
            json!({"cwd": self.start.cwd, "cursor": cursor}),
        ));
    }

    fn start_afresh(&mut self, out: &mut Out) {
        self.start.session = None;
        out.push(Signal::ResumeRejected { exits: false });
        self.open(out);
    }

    fn opened(&mut self, result: &Value, out: &mut Out) {
        self.session = result["sessionId"].as_str().map(str::to_owned).or(self.start.session.take());
        let setup = &self.start.setup;
        let wanted = [
            ("mode", "mode", &setup.mode),
            ("thought_level", "effort", &setup.effort),
            ("model", "model", &setup.model),
        ];
        for (category, name, value) in
            wanted.into_iter().filter_map(|(category, name, value)| Some((category, name, value.as_ref()?)))
        {
            let option = list(&result["configOptions"]).iter().find(|option| option["category"] == category);
            let (method, mut params) = match (option, category) {
                (Some(option), _) if option["currentValue"] == **value => continue,
                (Some(option), _) => {
                    ("session/set_config_option", json!({"configId": text(&option["id"]), "value": value}))
                }
                (None, "mode") if word(&result["modes"]["currentModeId"]) == value => continue,
                (None, "mode") if result["modes"].is_object() => {
                    ("session/set_mode", json!({"modeId": value}))
                }
                (None, _) => {
                    return out.push(Signal::Broken(format!("it offers no way to choose the {name}")));
                }
            };
            params["sessionId"] = json!(self.session);
            self.choices.push((method.to_owned(), params));
        }
        if self.quiet_ms.is_none() {
            self.configure(out);
        }
    }

    /// The model goes first, since the other choices can depend on it.
    pub(super) fn configure(&mut self, out: &mut Out) {
        match self.choices.pop() {
            Some((method, params)) => out.push(self.rpc.request(Asked::Configure, &method, params)),
            None => {
                self.stage = Stage::Idle;
                self.send_queued(out);
            }
        }
    }
}
