//! JSON-RPC over lines, for Codex and ACP. Codex leaves out the `jsonrpc` member.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Signal;
use super::json::word;

const METHOD_NOT_FOUND: i64 = -32601;

/// `K` says what a request of ours was for.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Rpc<K> {
    /// Each frame has the `jsonrpc` member.
    names_itself: bool,
    last_id: u64,
    pending: BTreeMap<u64, K>,
}

pub(super) enum Incoming<'a, K> {
    Reply(K, Result<&'a Value, &'a Value>),
    Request { id: &'a Value, method: &'a str, params: &'a Value },
    Notice { method: &'a str, params: &'a Value },
}

impl<K> Rpc<K> {
    pub fn new(names_itself: bool) -> Self {
        Self { names_itself, last_id: 0, pending: BTreeMap::new() }
    }

    pub fn request(&mut self, kind: K, method: &str, params: Value) -> Signal {
        self.last_id += 1;
        self.pending.insert(self.last_id, kind);
        self.send(json!({"id": self.last_id, "method": method, "params": without_nulls(params)}))
    }

    pub fn notify(&self, method: &str, params: Value) -> Signal {
        self.send(without_nulls(json!({"method": method, "params": params})))
    }

    pub fn reply(&self, id: &Value, result: Value) -> Signal {
        self.send(json!({"id": id, "result": result}))
    }

    /// Left unanswered, a request would hold up the turn for ever.
    pub fn refuse(&self, id: &Value, method: &str) -> Signal {
        self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": format!("troupe does not support {method}")}}))
    }

    /// None for a frame that is none of the three.
    pub fn read<'a>(&mut self, frame: &'a Value) -> Option<Incoming<'a, K>> {
        let params = &frame["params"];
        Some(match (frame["method"].as_str(), frame.get("id")) {
            (Some(method), Some(id)) => Incoming::Request { id, method, params },
            (Some(method), None) => Incoming::Notice { method, params },
            (None, id) => {
                let outcome =
                    frame.get("error").filter(|error| !error.is_null()).map_or(Ok(&frame["result"]), Err);
                Incoming::Reply(self.pending.remove(&id?.as_u64()?)?, outcome)
            }
        })
    }

    fn send(&self, mut frame: Value) -> Signal {
        if self.names_itself {
            frame["jsonrpc"] = "2.0".into();
        }
        Signal::frame(&frame)
    }
}

fn without_nulls(mut value: Value) -> Value {
    value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    value
}

/// An error in words. Agents put them in different places, and some put JSON there.
pub(super) fn explain(error: &Value) -> String {
    let details = [&error["data"]["details"], &error["data"]["message"], &error["data"]].map(word);
    let said = details.into_iter().find(|details| !details.is_empty()).unwrap_or(word(&error["message"]));
    let said = said.strip_prefix("Internal error: ").unwrap_or(said);
    let inner: Value = serde_json::from_str(said).unwrap_or_default();
    let said = inner["error"]["message"].as_str().unwrap_or(said);
    match error["code"].as_i64().filter(|code| (400..600).contains(code) && !said.contains(&code.to_string()))
    {
        Some(status) => format!("{said} ({status})"),
        None => said.to_owned(),
    }
}

pub(super) fn client_info() -> Value {
    json!({"name": "troupe", "version": env!("CARGO_PKG_VERSION")})
}
