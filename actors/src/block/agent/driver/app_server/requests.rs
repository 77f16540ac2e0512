//! What Codex asks of the person, and the form that each answer takes.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use troupe_protocol::CallOption;

use super::super::json::{self, list, text, word};
use super::super::{Ask, Decision};

const COMMAND: &str = "item/commandExecution/requestApproval";
const EDIT: &str = "item/fileChange/requestApproval";
const PERMISSIONS: &str = "item/permissions/requestApproval";
const QUESTIONS: &str = "item/tool/requestUserInput";
const ELICITATION: &str = "mcpServer/elicitation/request";

pub(super) fn read(
    id: &Value,
    method: &str,
    params: &Value,
    edits: &BTreeMap<String, String>,
) -> Option<Ask> {
    let field = |key: &str| word(&params[key]);
    let line = |label: &str, value: &Value| match value {
        Value::Null => String::new(),
        value => format!("\n{label}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    };
    let mut ask = Ask { id: id.clone(), data: json!({"method": method, "params": params}), ..Ask::default() };
    ask.what = match method {
        COMMAND => format!(
            "Run: {}{}{}",
            field("command"),
            line("in", &params["cwd"]),
            line("network", &params["networkApprovalContext"])
        ),
        EDIT => {
            let diff = edits.get(field("itemId")).map_or("(Codex did not say what)", String::as_str);
            format!("Edit: {diff}{}", line("and may write under", &params["grantRoot"]))
        }
        PERMISSIONS => format!("Grant: {}", params["permissions"]),
        QUESTIONS => {
            ask.questions = json::questions(&params["questions"]);
            String::new()
        }
        ELICITATION => {
            ask.questions =
                fields(params).map(|(name, schema)| question(field("message"), name, schema)).collect();
            format!(
                "{}{}{}",
                field("message"),
                line("with", &params["_meta"]["tool_params"]),
                line("open", &params["url"])
            )
        }
        _ => return None,
    } + &line("because", &params["reason"]);
    ask.lasting = Vec::from_iter(
        [COMMAND, EDIT, PERMISSIONS].contains(&method).then(|| "Allow for this session".to_owned()),
    );
    Some(ask)
}

/// The fields of an MCP server's form. One with none is a plain request for permission.
fn fields(params: &Value) -> impl Iterator<Item = (&String, &Value)> {
    params["requestedSchema"]["properties"].as_object().into_iter().flatten()
}

fn question(message: &str, name: &str, schema: &Value) -> (String, Vec<CallOption>) {
    let listed = list(&schema["enum"])
        .iter()
        .map(text)
        .chain(list(&schema["oneOf"]).iter().map(|choice| text(&choice["const"])));
    let choices = listed
        .chain(["true", "false"].map(str::to_owned).into_iter().filter(|_| schema["type"] == "boolean"));
    let title =
        [&schema["title"], &schema["description"]].into_iter().find_map(Value::as_str).unwrap_or(name);
    (format!("{message}\n{title}"), choices.map(|id| CallOption { label: id.clone(), id }).collect())
}

pub(super) fn answer(ask: &Ask, decision: Decision) -> Value {
    let params = &ask.data["params"];
    match (word(&ask.data["method"]), decision) {
        (COMMAND | EDIT, Decision::Allow) => json!({"decision": "accept"}),
        (COMMAND | EDIT, Decision::AllowForGood(_)) => json!({"decision": "acceptForSession"}),
        (COMMAND | EDIT, _) => json!({"decision": "decline"}),
        (PERMISSIONS, Decision::Allow) => json!({"permissions": params["permissions"], "scope": "turn"}),
        (PERMISSIONS, Decision::AllowForGood(_)) => {
            json!({"permissions": params["permissions"], "scope": "session"})
        }
        (PERMISSIONS, _) => json!({"permissions": {}}),
        (QUESTIONS, Decision::Answers(answers)) => {
            let pairs = list(&params["questions"])
                .iter()
                .zip(answers)
                .map(|(one, answer)| (text(&one["id"]), json!({"answers": [answer]})));
            json!({"answers": pairs.collect::<Map<_, _>>()})
        }
        (QUESTIONS, _) => json!({"answers": {}}),
        (_, Decision::Allow) => json!({"action": "accept", "content": {}}),
        (_, Decision::Answers(answers)) => {
            let typed = |((name, schema), answer): ((&String, &Value), String)| {
                let value = match word(&schema["type"]) {
                    "string" => answer.into(),
                    "array" => answer.split(',').map(str::trim).collect(),
                    _ => serde_json::from_str(&answer).unwrap_or(answer.into()),
                };
                (name.clone(), value)
            };
            json!({"action": "accept", "content": fields(params).zip(answers).map(typed).collect::<Map<_, _>>()})
        }
        _ => json!({"action": "decline"}),
    }
}
