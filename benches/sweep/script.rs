//! Runs the steps of `operations.txt`, whose head gives their form.

use serde_json::Value;
use troupe_rig::printed;

use super::server::Server;

#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    Cli,
    Http,
    WebSocket,
    Mcp,
}

pub struct Operation {
    pub name: &'static str,
    lines: Vec<&'static str>,
}

impl Operation {
    pub fn all() -> impl Iterator<Item = Self> {
        include_str!("operations.txt").split("\n\n").skip(1).map(|text| {
            let mut lines = Vec::from_iter(text.lines());
            Self { name: lines.remove(0), lines }
        })
    }

    pub fn steps(&self, interface: Interface) -> Option<&'static str> {
        let mark = match interface {
            Interface::Cli => "cli ",
            Interface::Http | Interface::WebSocket => "api ",
            Interface::Mcp => "mcp ",
        };
        self.lines.iter().find_map(|line| line.strip_prefix(mark))
    }
}

/// A step that has been begun, and is waited for last.
enum Pending {
    Command(std::process::Child),
    Tool,
}

/// The first field of that name, at any depth.
fn field<'a>(value: &'a Value, name: &str) -> Option<&'a str> {
    match value {
        Value::Object(fields) => {
            value[name].as_str().or_else(|| fields.values().find_map(|inner| field(inner, name)))
        }
        Value::Array(items) => items.iter().find_map(|item| field(item, name)),
        _ => None,
    }
}

impl Server {
    pub fn run(&mut self, interface: Interface, steps: &str) {
        self.runs += 1;
        let steps = steps
            .replace("@N", &self.runs.to_string())
            .replace("@REPO", &self.repository)
            .replace("@PATH", &self.troupe.env["PATH"]);
        let (mut last, mut result, mut pending) = (String::new(), Value::Null, Vec::new());
        for step in steps.split("; ") {
            let mut step = step.replace("@OUT", result.as_str().unwrap_or_default());
            for name in ["address", "blockid", "key", "request_id"] {
                while step.contains(&format!("@{name}")) {
                    match field(&result, name) {
                        Some(value) => step = step.replace(&format!("@{name}"), value),
                        None => result = self.step(interface, &last),
                    }
                }
            }
            match step.strip_suffix(" &") {
                Some(step) => pending.push(self.begin(interface, step)),
                None => (result, last) = (self.step(interface, &step), step),
            }
        }
        pending.into_iter().for_each(|pending| drop(self.finish(pending, "")));
    }

    fn step(&mut self, interface: Interface, step: &str) -> Value {
        let (name, params) = step.split_once(' ').unwrap_or((step, ""));
        let params = || serde_json::from_str(params).unwrap();
        match interface {
            Interface::WebSocket => {
                self.socket.frames.clear();
                let mut reply = self.socket.call(name, params());
                reply.get_mut("result").map(Value::take).unwrap_or_else(|| panic!("{step}: {reply}"))
            }
            Interface::Http => self.http.call(name, params()),
            Interface::Mcp if name.contains('.') => self.http.call(name, params()),
            _ => {
                let begun = self.begin(interface, step);
                self.finish(begun, name)
            }
        }
    }

    fn begin(&mut self, interface: Interface, step: &str) -> Pending {
        if interface == Interface::Cli {
            return Pending::Command(self.troupe.spawn(&Vec::from_iter(step.split(' '))));
        }
        let (tool, arguments) = step.split_once(' ').unwrap();
        self.caller_of(tool).begin(tool, &serde_json::from_str(arguments).unwrap());
        Pending::Tool
    }

    fn finish(&mut self, pending: Pending, name: &str) -> Value {
        match pending {
            Pending::Command(child) => {
                let text = printed(child);
                serde_json::from_str(&text).unwrap_or(Value::String(text))
            }
            Pending::Tool => self.caller_of(name).finish(),
        }
    }
}
