//! Starting an agent in its own interface, with our hooks and MCP servers given by flag or variable.
//! The user's own settings are never edited.

use std::path::Path;

use serde_json::{Value, json};

use super::profile::{Profile, Wiring};
use crate::block::agent::driver::{Start, mcp};
use crate::block::shell::Invocation;
use crate::process::environment::{self, Environment};

const GEMINI_DEFAULTS: &str = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH";

impl Profile {
    /// `more` are the block's own arguments, `env` is its environment, and files go in `dir`.
    pub(in crate::block) fn invocation(
        &self,
        start: &Start,
        more: &[String],
        env: &Environment,
        dir: &Path,
    ) -> Invocation {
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
            Some(Wiring::Gemini) => gemini(start, env, dir),
            None => Invocation::default(),
        };
        own.args = chosen.chain(self.args.clone()).chain(own.args).chain(more.to_vec()).collect();
        own
    }
}

fn hook(wiring: &str) -> Value {
    json!({"type": "command", "name": "troupe", "command": format!("troupe hook {wiring}")})
}

fn claude(start: &Start, dir: &Path) -> Invocation {
    let events = ["UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure"];
    let hooks: Value =
        events.into_iter().map(|event| (event, json!([{"hooks": [hook("claude")]}]))).collect();
    let (file, mut invocation) = (dir.join("settings.json"), mcp::for_claude(&start.setup.mcp, dir));
    // This flag is last, so that none with several values takes the block's own arguments.
    invocation.args.push(format!("--settings={}", file.display()));
    invocation.files.push((file, json!({"hooks": hooks}).to_string()));
    invocation
}

/// Its hooks proper would each have to be reviewed in a dialog. `notify` tells of a turn's end.
fn codex(start: &Start) -> Invocation {
    let mut invocation = Invocation::default();
    invocation.args = mcp::for_codex_flags(&start.setup.mcp, false, &mut invocation.env);
    invocation.args.extend(["-c", r#"notify=["troupe","hook","codex"]"#].map(str::to_owned));
    invocation
}

/// It is given a file in place of the machine's defaults, so those are copied into it.
fn gemini(start: &Start, env: &Environment, dir: &Path) -> Invocation {
    let machines = env.get(GEMINI_DEFAULTS).filter(|path| !path.ends_with("gemini.json"));
    let machines = std::fs::read(machines.map_or("/etc/gemini-cli/system-defaults.json", String::as_str));
    let mut settings = serde_json::from_slice(&machines.unwrap_or_default())
        .ok()
        .filter(Value::is_object)
        .unwrap_or(json!({}));
    for table in ["hooks", "mcpServers"] {
        if !settings[table].is_object() {
            settings[table] = json!({});
        }
    }
    // It can be set to keep any variable with TOKEN in its name from a hook.
    let mut own = hook("gemini");
    own["env"] = json!({environment::TOKEN: env.get(environment::TOKEN)});
    for event in ["BeforeAgent", "Notification", "AfterAgent"] {
        let others = settings["hooks"][event].as_array().cloned().unwrap_or_default();
        settings["hooks"][event] = others.into_iter().chain([json!({"hooks": [own]})]).collect();
    }
    start
        .setup
        .mcp
        .iter()
        .for_each(|(name, server)| settings["mcpServers"][name] = mcp::for_gemini(name, server));
    let file = dir.join("gemini.json");
    let env = Environment::from([(GEMINI_DEFAULTS.to_owned(), file.display().to_string())]);
    Invocation { args: Vec::new(), env, files: vec![(file, settings.to_string())] }
}
