//! Drives the real `troupe` binary as a person or a program would: by its CLI, HTTP and WebSockets.
//!
//! Each test has a server of its own, with a scratch home and none of this machine's environment.

mod http;
mod machines;
mod mcp;
mod rights;
mod socket;
mod terminal;

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};
use tempfile::TempDir;

pub use http::{Request, Response};
pub use machines::{Far, Nats};
pub use mcp::Mcp;
pub use rights::Holder;
pub use socket::Socket;
pub use terminal::UserTerminal;

/// Cargo puts it in the folder above a test's or a benchmark's own binary.
pub fn binary() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("troupe")
}

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Troupe {
    scratch: TempDir,
    /// With its group.
    user: Option<(u32, u32)>,
    pub env: BTreeMap<String, String>,
}

impl Default for Troupe {
    fn default() -> Self {
        Self::with_config("")
    }
}

impl Troupe {
    /// Nothing runs until the first command.
    pub fn with_config(config: &str) -> Self {
        let troupe = Self::newcomer();
        troupe.configure(config);
        troupe
    }

    /// No config and no home yet.
    pub fn newcomer() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let path = |name: &str| scratch.path().join(name).to_str().unwrap().to_owned();
        ["user", "work"].iter().for_each(|dir| std::fs::create_dir(path(dir)).unwrap());
        std::fs::write(path("user/.bashrc"), "PS1='$ '\n").unwrap();
        let fixed = [("PATH", "/usr/bin:/bin"), ("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")];
        let mut env: BTreeMap<_, _> = fixed.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        env.extend([("HOME".to_owned(), path("user")), ("TROUPE_HOME".to_owned(), path("home"))]);
        Self { scratch, user: None, env }
    }

    pub fn configure(&self, config: &str) {
        std::fs::create_dir_all(self.home()).unwrap();
        let config = format!("[server]\nlisten = '127.0.0.1:0'\n{config}");
        std::fs::write(self.home().join("config.toml"), config).unwrap();
    }

    /// Puts a binary at the path from which this server's commands are run from now on, as an upgrade does.
    pub fn install(&self, binary: &Path) {
        let (draft, path) = (self.scratch.path().join("troupe.new"), self.scratch.path().join("troupe"));
        assert!(Command::new("cp").args([binary, &draft]).status().unwrap().success());
        std::fs::rename(draft, path).unwrap();
    }

    /// For a test that runs as root, before the first command.
    pub fn become_user(&mut self, uid: u32, gid: u32) {
        self.install(&binary());
        assert!(
            Command::new("chown")
                .args(["-R", &format!("{uid}:{gid}")])
                .arg(self.scratch.path())
                .status()
                .unwrap()
                .success()
        );
        self.user = Some((uid, gid));
    }

    pub fn home(&self) -> PathBuf {
        self.env["TROUPE_HOME"].clone().into()
    }

    /// Where commands are run.
    pub fn work(&self) -> PathBuf {
        self.scratch.path().join("work")
    }

    /// Writes an executable file in the working directory, and returns its path.
    pub fn script(&self, name: &str, text: &str) -> String {
        // Another test's fork could hold a file that this process wrote open, which stops its exec.
        let path = self.work().join(name).to_str().unwrap().to_owned();
        let write = ["-c", "printf %s \"$1\" >\"$0\" && chmod +x \"$0\"", &path, text];
        assert!(Command::new("/bin/sh").args(write).status().unwrap().success());
        path
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let installed = Some(self.scratch.path().join("troupe")).filter(|path| path.exists());
        let mut command = Command::new(installed.unwrap_or_else(binary));
        self.user.into_iter().for_each(|(uid, gid)| _ = command.uid(uid).gid(gid));
        command.args(args).env_clear().envs(&self.env).current_dir(self.work());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    /// Runs a command that must succeed, and returns what it printed, less the last newline.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        printed(self.spawn(args))
    }

    /// Runs a command that must exit with `status`, and returns its complaint.
    #[track_caller]
    pub fn fails(&self, status: i32, args: &[&str]) -> String {
        complaint(status, self.spawn(args))
    }

    pub fn piped(&self, args: &[&str], stdin: &[u8]) -> Child {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        drop(child.stdin.take().unwrap().write_all(stdin));
        child
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    pub fn block(&self, target: &str) -> Value {
        self.get(&format!("/api/v1/blocks/{target}"))
    }

    pub fn blocks(&self) -> Vec<Value> {
        self.get("/api/v1/blocks").as_array().unwrap().clone()
    }

    /// Waits until something else has opened a block of that name.
    pub fn appears(&self, name: &str) {
        eventually(|| {
            if self.blocks().iter().any(|block| block["name"] == name) {
                Ok(())
            } else {
                Err(format!("no {name}"))
            }
        });
    }

    /// Opens a block in the working directory, a `cmd` unless the meta says otherwise, and returns its id.
    #[track_caller]
    pub fn open(&self, meta: Value) -> String {
        let mut all = json!({"controller": "cmd", "cmd:cwd": self.work()});
        all.as_object_mut().unwrap().extend(meta.as_object().unwrap().clone());
        self.post("/api/v1/blocks", json!({"meta": all, "env": self.env})).expect(201)["blockid"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn touch(&self, file: &str) {
        std::fs::write(self.work().join(file), "").unwrap();
    }

    /// Waits for a program to write its pid in a file.
    pub fn pid_in(&self, file: &str) -> u64 {
        let read = || std::fs::read_to_string(self.work().join(file)).ok()?.trim().parse().ok();
        eventually(|| read().ok_or(format!("no pid in {file}")))
    }

    pub fn children_of(&self, pid: u64) -> Vec<u64> {
        troupe_actors::process::Process(pid as u32)
            .children()
            .into_iter()
            .map(|child| child.0.into())
            .collect()
    }

    pub fn family_of(&self, pid: u64) -> Vec<u64> {
        troupe_actors::process::Process(pid as u32)
            .family()
            .into_iter()
            .map(|process| process.0.into())
            .collect()
    }

    pub fn keeper_pid(&self) -> u64 {
        self.get("/api/v1/server")["keeper_pid"].as_u64().unwrap()
    }

    pub fn pid_of(&self, target: &str) -> u64 {
        self.block(target)["status"]["shellprocpid"].as_u64().unwrap()
    }

    /// Opens a shell, and waits for its prompt.
    pub fn shell(&self, name: &str) -> String {
        let id = self.ok(&["run", "--name", name]);
        self.ok(&["wait", &id, "--until", "idle"]);
        id
    }

    pub fn enter(&self, target: &str, line: &str) {
        self.ok(&["type", target, line, "--enter"]);
    }

    /// Waits until the block shows `text`, and returns all that it shows.
    #[track_caller]
    pub fn shows(&self, target: &str, text: &str) -> String {
        eventually(|| {
            let screen = self.ok(&["read", target, "--lines", "1000"]);
            if screen.contains(text) { Ok(screen) } else { Err(format!("no {text:?} in:\n{screen}")) }
        })
    }

    /// The token in a terminal's environment.
    pub fn token_of(&self, target: &str) -> String {
        eventually(|| variable(self.pid_of(target), "TROUPE_TOKEN").ok_or("no token yet".to_owned()))
    }

    /// Waits for the one open call to action.
    pub fn call(&self) -> Value {
        eventually(|| match self.json(&["attention"]).as_array().unwrap().as_slice() {
            [call] => Ok(call.clone()),
            calls => Err(format!("the open calls are {calls:?}")),
        })
    }

    pub fn answer(&self, answer: &str) {
        self.ok(&["answer", self.call()["key"].as_str().unwrap(), answer]);
    }

    pub fn receipt(&self, id: &str, wait: &str) -> Value {
        self.get(&format!("/api/v1/messages/{id}?wait={wait}"))
    }

    /// Waits until a message is held for a reason with these words.
    #[track_caller]
    pub fn held_because(&self, id: &str, words: &str) {
        eventually(|| match self.receipt(id, "held") {
            receipt if receipt["state"] == "held" && receipt["reason"].as_str().unwrap().contains(words) => {
                Ok(())
            }
            receipt => Err(receipt.to_string()),
        })
    }

    fn server_file(&self) -> Value {
        let read =
            || serde_json::from_slice::<Value>(&std::fs::read(self.home().join("server.json")).ok()?).ok();
        let is_kept = || {
            std::fs::read_to_string(self.home().join("keeper.pid"))
                .is_ok_and(|pid| pid.parse().is_ok_and(is_alive))
        };
        read().filter(|_| is_kept()).unwrap_or_else(|| {
            self.ok(&["tab", "ls"]);
            eventually(|| read().ok_or("no server.json".to_owned()))
        })
    }

    /// Returns once its server has gone too. A process that is still exiting takes connections, and drops them.
    pub fn kill_keeper(&self) {
        let pids = [self.keeper_pid(), self.server_pid()];
        signal(pids[0], Signal::KILL);
        for pid in pids {
            eventually(|| match std::fs::read_to_string(format!("/proc/{pid}/status")) {
                Ok(status) if !(status.contains("(zombie)") && status.contains("Threads:\t1\n")) => {
                    Err(status)
                }
                _ => Ok(()),
            });
        }
    }

    pub fn server_pid(&self) -> u64 {
        self.server_file()["pid"].as_u64().unwrap()
    }

    /// `kill -9`, and waits for the next server.
    pub fn kill_server(&self) {
        let pid = self.server_pid();
        signal(pid, Signal::KILL);
        eventually(|| if self.server_pid() != pid { Ok(()) } else { Err("no new server".to_owned()) });
    }

    /// Every actor but the root, by address.
    pub fn actors(&self) -> BTreeMap<String, Value> {
        let (mut found, mut parents) = (BTreeMap::new(), vec![self.get("/admin/actors")]);
        while let Some(parent) = parents.pop() {
            for child in parent["children"].as_array().unwrap() {
                found.insert(child["address"].as_str().unwrap().to_owned(), child.clone());
                parents.push(child.clone());
            }
        }
        found
    }

    /// Crashes each actor in turn, checks that it was counted, and returns their kinds.
    pub fn crash_every_actor(&self) -> Vec<String> {
        let crash = |(address, before): (String, Value)| {
            let reply = self.post(&format!("/admin/actors/{address}/crash"), Value::Null);
            // A client that had just hung up may have been listed.
            let after =
                Some(reply).filter(|reply| reply.status != 404 || before["kind"] != "client")?.expect(200);
            assert_eq!(
                after["restarts"].as_u64(),
                before["restarts"].as_u64().map(|count| count + 1),
                "{address}"
            );
            assert_eq!(after["last_panic"], "crash drill");
            before["kind"].as_str().map(str::to_owned)
        };
        self.actors().into_iter().filter_map(crash).collect()
    }

    /// The keeper, the server and all that they started: each has this home in its environment.
    pub fn processes(&self) -> Vec<u64> {
        let pids = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        pids.filter(|pid| variable(*pid, "TROUPE_HOME").is_some_and(|home| Path::new(&home) == self.home()))
            .collect()
    }
}

impl Drop for Troupe {
    fn drop(&mut self) {
        if std::thread::panicking() && self.home().join("keeper.pid").exists() {
            let said =
                |args: &[&str]| self.command(args).output().map(|output| output.stdout).unwrap_or_default();
            let blocks: Vec<Value> = serde_json::from_slice(&said(&["ls", "--json"])).unwrap_or_default();
            for block in blocks.iter().filter(|block| block["status"]["termsize"].is_object()).take(3) {
                let shown = ["read", "explain"]
                    .map(|verb| said(&[verb, block["blockid"].as_str().unwrap_or_default()]));
                eprintln!("{}", String::from_utf8_lossy(&shown.concat()));
            }
        }
        drop(self.command(&["server", "stop"]).output());
        if std::thread::panicking() {
            for block in std::fs::read_dir(self.home().join("blocks")).into_iter().flatten().flatten() {
                let transcript =
                    std::fs::read_to_string(block.path().join("transcript.jsonl")).unwrap_or_default();
                let lines: Vec<_> = transcript.lines().collect();
                lines.iter().skip(lines.len().saturating_sub(12)).for_each(|line| eprintln!("{line:.500}"));
            }
            eprintln!(
                "server.log:\n{}",
                std::fs::read_to_string(self.home().join("server.log")).unwrap_or_default()
            );
        }
    }
}

#[track_caller]
fn finished(child: Child) -> Output {
    let (pid, (done, output)) = (child.id(), std::sync::mpsc::channel());
    std::thread::spawn(move || done.send(child.wait_with_output().unwrap()));
    let output = output.recv_timeout(PATIENCE).inspect_err(|_| signal(pid.into(), Signal::KILL));
    output.expect("the command did not end")
}

#[track_caller]
pub fn printed(child: Child) -> String {
    let output = finished(child);
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    text.strip_suffix('\n').unwrap_or(&text).to_owned()
}

#[track_caller]
pub fn complaint(status: i32, child: Child) -> String {
    let output = finished(child);
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    stderr
}

/// Looks until it sees what it wants. The error says what it saw last.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(seen) => assert!(began.elapsed() < PATIENCE, "{seen}"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

pub fn signal(pid: u64, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

pub fn is_alive(pid: u64) -> bool {
    std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty())
}

pub fn variable(pid: u64, name: &str) -> Option<String> {
    let all = String::from_utf8(std::fs::read(format!("/proc/{pid}/environ")).ok()?).ok()?;
    all.split('\0').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}
