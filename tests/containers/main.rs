//! The real binary with a real Docker engine, real registries and real agent CLIs.
//!
//! `tests/run-outside containers` runs this inside `with-agents`, `with-docker` and `with-sources`.
#![allow(clippy::unwrap_used)]

mod agents;
mod chaos;
mod failures;
mod readme;
mod safety;
#[path = "../blackbox/stand_in.rs"]
#[expect(dead_code)]
mod stand_in;
mod terminals;

use std::ops::Deref;
use std::process::Command;
use std::sync::{RwLock, RwLockReadGuard};

use serde_json::Value;
use troupe_rig::Troupe;

/// The chaos run, and the test that restarts the engine, have it to themselves.
static ENGINE: RwLock<()> = RwLock::new(());

/// `cat` is an agent that needs nothing, and `sh` one that runs its message.
const PROVIDERS: &str = "[providers.cat]\ncontroller = 'subprocess'\ncommand = 'cat'\n[providers.sh]\ncontroller = 'subprocess'\ncommand = 'sh'";
const HOST_NETWORK: &str = "[container]\nnetwork = 'host'\nimage = 'node:local'\ninstall_env = { npm_config_registry = 'http://127.0.0.1:4873' }";
const BUSYBOX: &str = "--container=busybox:local";

struct Shared(Troupe, #[expect(dead_code)] RwLockReadGuard<'static, ()>);

impl Deref for Shared {
    type Target = Troupe;

    fn deref(&self) -> &Troupe {
        &self.0
    }
}

fn alone(config: &str) -> Troupe {
    std::env::var("AGENT_MODULES").expect("use `tests/run-outside containers`");
    let mut troupe = Troupe::with_config(&format!("{config}\n{PROVIDERS}"));
    // Here the environment is the rig's own.
    troupe.env.extend(std::env::vars().filter(|(name, _)| name != "HOME"));
    troupe
}

fn rigged(config: &str) -> Shared {
    let guard = ENGINE.read().unwrap_or_else(|poisoned| poisoned.into_inner());
    Shared(alone(config), guard)
}

/// Gives `node:local` every agent, with no install.
fn with_agents() -> String {
    format!("--volume={0}:{0}:ro", std::env::var("AGENT_MODULES").unwrap())
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[track_caller]
fn docker(args: &[&str]) -> String {
    output(Command::new("docker").args(args))
}

fn container_of(troupe: &Troupe, block: &str) -> String {
    format!("troupe-{}", troupe.block(block)["blockid"].as_str().unwrap())
}

fn inspect(name: &str) -> Value {
    serde_json::from_str::<Value>(&docker(&["container", "inspect", name])).unwrap()[0].clone()
}

fn entries(troupe: &Troupe, block: &str, kind: &str) -> Vec<Value> {
    let all = troupe.get(&format!("/api/v1/blocks/{block}/transcript?limit=1000"));
    all["entries"].as_array().unwrap().iter().filter(|entry| entry["type"] == kind).cloned().collect()
}

/// Runs a shell command through the agent `sh` of that name.
#[track_caller]
fn inside(troupe: &Troupe, block: &str, script: &str) -> String {
    troupe.ok(&["ask", block, script])
}
