//! Holds one token against every route, WebSocket method and MCP tool, by the table in `rights.txt`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Troupe;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    /// Of a token that is not valid.
    Nobody,
    Operator,
    ReadOnly,
    Agent,
    Container,
}

/// MCP has no codes, so a refusal is known by its words.
const REFUSALS: [&str; 5] =
    ["may not", "read-only", "from a container", "policy is `deny`", "not valid here"];

impl Holder {
    /// The code with which it is refused, if it is.
    fn refusal(self, who_may: &str) -> Option<&'static str> {
        let letter = match self {
            Self::Nobody => return Some("unauthorized"),
            Self::Operator => return None,
            Self::ReadOnly => 'r',
            Self::Agent => 'a',
            Self::Container => 'c',
        };
        (!who_may.contains(letter)).then_some("forbidden")
    }
}

fn refusal_in(reply: &Value) -> Option<&str> {
    reply["error"]["code"].as_str().filter(|code| ["unauthorized", "forbidden"].contains(code))
}

impl Troupe {
    /// Needs a provider `cat`.
    pub fn assert_rights(&self, holder: Holder, token: &str) {
        let run = |method: &str, params| self.post(&format!("/api/v1/commands/{method}"), params);
        let is_absent = |block| self.request("GET", &format!("/api/v1/blocks/{block}")).send().status == 404;
        if is_absent("sh") {
            self.ok(&["run", "--name", "sh", "--tab", "work", "--", "trap '' INT; echo up; cat"]);
            self.ok(&["agent", "cat", "--name", "peer"]);
        }
        run("widget.save", json!({"widget": {"name": "w", "meta": {"controller": "cmd", "cmd": "true"}}}));
        let key = run("attention.open", json!({"text": "Mine"})).expect(200)["key"].take();
        let rows =
            include_str!("rights.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut table = BTreeMap::from_iter(rows.map(|row| {
            let (words, params) = row.split_at(row.find('{').unwrap());
            let words = Vec::from_iter(words.split_whitespace());
            let params: Value = serde_json::from_str(&params.replace("KEY", key.as_str().unwrap())).unwrap();
            (words[0], (holder.refusal(words[1]), params))
        }));
        let restore = || {
            if is_absent("other") {
                run("agent.register", json!({"name": "other"})).expect(200);
                run("agent.send", json!({"address": "agent:other", "message": "hi", "request_id": "mail"}));
            }
        };
        let mut wrong = Vec::new();

        let mut mcp = self.mcp(token, self.block("peer")["blockid"].as_str());
        for tool in mcp.tools() {
            let (wanted, params) = table.remove(&*format!("mcp:{tool}")).expect(&tool);
            restore();
            let said = mcp.call(&tool, params);
            let is_refused = said.starts_with("error: ") && REFUSALS.iter().any(|words| said.contains(words));
            wrong.extend((is_refused != wanted.is_some()).then(|| format!("tool {tool}: {said}")));
        }
        mcp.close();

        let bearer = format!("Bearer {token}");
        let upgrade = |path| self.upgrade(path, &[("Authorization", &bearer)]);
        for (path, who_may) in [("/ws", "ra"), ("/api/v1/blocks/sh/attach", "ra")] {
            assert_eq!(upgrade(path).is_err(), holder.refusal(who_may).is_some(), "{holder:?} {path}");
        }
        let metrics = self.request("GET", "/metrics").token(token).send();
        assert_eq!(metrics.status != 200, holder.refusal("r").is_some(), "{holder:?} /metrics");

        let (mut socket, api) =
            (upgrade("/ws").ok(), serde_json::from_str::<Value>(&self.ok(&["schema", "openapi"])).unwrap());
        for (path, methods) in
            api["paths"].as_object().unwrap().iter().filter(|(path, _)| !path.ends_with("/signin"))
        {
            for (verb, operation) in methods.as_object().unwrap() {
                let id = operation["operationId"].as_str().unwrap();
                let method = id.strip_prefix("commands.").unwrap_or(id);
                let (wanted, params) = table.get(method).expect(method);
                // These would end the test. Others do them.
                if wanted.is_none() && ["server.stop", "server.restart"].contains(&method) {
                    continue;
                }
                let mut check = |way: &str, reply: Value| {
                    wrong.extend(
                        (refusal_in(&reply) != *wanted).then(|| format!("{way}: {:.200}", reply.to_string())),
                    );
                };
                restore();
                let sent = self.by_route(&verb.to_uppercase(), path, params.clone()).token(token).send();
                check(&format!("{verb} {path}"), serde_json::from_str(&sent.text).unwrap());
                if let Some(socket) = socket.as_mut().filter(|_| id != method) {
                    restore();
                    check(method, socket.call(method, params.clone()));
                }
            }
        }
        assert!(wrong.is_empty(), "{holder:?}:\n{}", wrong.join("\n"));
    }

    fn by_route(&self, verb: &str, path: &str, mut params: Value) -> super::Request {
        let (mut path, mut query) = (path.to_owned(), Vec::new());
        params.as_object_mut().unwrap().retain(|name, value| {
            let (slot, text) = (format!("{{{name}}}"), value.as_str().unwrap_or_default());
            let is_in_path = path.contains(&slot);
            path = path.replace(&slot, text);
            query.extend(
                (verb == "GET" && !is_in_path).then(|| format!("{name}={}", text.replace('^', "%5E"))),
            );
            !is_in_path && verb != "GET"
        });
        self.request(verb, &format!("{path}?{}", query.join("&"))).json(params)
    }
}
