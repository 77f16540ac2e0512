//! What troupe does inside a container, so that it needs nothing of the image.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use troupe_protocol::BlockId;
use troupe_protocol::keeper::Exit;

use super::{CLI, kit};
use crate::process::environment::{self, Environment};
use crate::process::{Detach, Mark, Process, become_subreaper, detach, link};

/// The hidden verb of the binary that does these.
pub const INSIDE_VERB: &str = "internal-inside";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    /// Be the container's first process.
    Idle,
    /// As root: give the user a name, and these folders, which the engine made for root.
    Admit { uid: u32, gid: u32, home: PathBuf, folders: Vec<PathBuf> },
    /// Fail unless this program is there.
    Find(String),
    /// Take a job from the bridge at this socket.
    Run(PathBuf),
}

/// It comes with the program's stdin, stdout and stderr.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub block: BlockId,
    pub program: String,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// Over the image's own.
    pub env: Environment,
    /// Files for its home, unless they are there.
    pub seeds: Environment,
    pub has_terminal: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Ending {
    Exited(Exit),
    OutOfMemory,
    NotStarted(String),
}

pub fn run(task: &str) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    match serde_json::from_str(task)? {
        Task::Idle => runtime.block_on(idle()),
        Task::Admit { uid, gid, home, folders } => admit(uid, gid, &home, &folders),
        Task::Find(program) => environment::find_program(&program, &search_path(None), Path::new("/"))
            .map(drop)
            .ok_or(io::ErrorKind::NotFound.into()),
        Task::Run(socket) => runtime.block_on(attend(&socket)),
    }
}

/// troupe first, then the job's `PATH` or else the image's, then the CLI that was installed.
fn search_path(own: Option<&String>) -> String {
    let images = own
        .cloned()
        .or_else(|| std::env::var("PATH").ok())
        .unwrap_or_else(|| environment::DEFAULT_PATH.to_owned());
    format!("{}:{images}:{CLI}/current/node_modules/.bin", kit::BIN)
}

fn reaped() -> impl Iterator<Item = (u32, Exit)> {
    std::iter::from_fn(|| {
        let (pid, status) = rustix::process::wait(WaitOptions::NOHANG).ok()??;
        let exit =
            status.terminating_signal().map_or(Exit::Code(status.exit_status().unwrap_or(1)), Exit::Signal);
        Some((pid.as_raw_nonzero().get().unsigned_abs(), exit))
    })
}

async fn idle() -> io::Result<()> {
    let (mut orphans, mut stop) = (signal(SignalKind::child())?, signal(SignalKind::terminate())?);
    loop {
        tokio::select! {
            _ = orphans.recv() => reaped().for_each(drop),
            _ = stop.recv() => return Ok(()),
        }
    }
}

/// With no capabilities, root cannot give a folder away, but it can open up its own.
fn admit(uid: u32, gid: u32, home: &Path, folders: &[PathBuf]) -> io::Result<()> {
    for folder in folders {
        match fs::set_permissions(folder, Permissions::from_mode(0o1777)) {
            // It is the user's already.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            opened => opened?,
        }
    }
    // Node and ssh fail for a user with no name. An image with no /etc has neither.
    let has_name = |users: String| users.lines().any(|line| line.split(':').nth(2) == Some(&uid.to_string()));
    if !fs::read_to_string("/etc/passwd").is_ok_and(has_name)
        && let Ok(mut users) = fs::File::options().append(true).create(true).open("/etc/passwd")
    {
        writeln!(users, "troupe:x:{uid}:{gid}::{}:/bin/sh", home.display())?;
    }
    Ok(())
}

fn start(job: &Job, stdio: Vec<OwnedFd>) -> io::Result<u32> {
    let [stdin, stdout, stderr]: [OwnedFd; 3] =
        stdio.try_into().map_err(|_| io::Error::other("its descriptors did not arrive"))?;
    for (name, text) in &job.seeds {
        let file = Path::new(super::HOME).join(name);
        let made =
            file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::File::create_new(&file));
        made.into_iter().try_for_each(|mut file| file.write_all(text.as_bytes()))?;
    }
    let path = search_path(job.env.get("PATH"));
    let program = environment::find_program(&job.program, &path, &job.cwd)
        .ok_or_else(|| io::Error::other("the image has no such program"))?;
    let mut command = Command::new(program);
    command
        .args(&job.args)
        .current_dir(&job.cwd)
        .envs(&job.env)
        .env("PATH", path)
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr);
    detach(
        &mut command,
        Detach { terminal: job.has_terminal, mark: Some(Mark::of(job.block)), ..Detach::default() },
    );
    Ok(command.spawn()?.id())
}

/// How many of the container's processes the kernel has killed for memory, under either version of cgroups.
fn memory_kills() -> Option<u64> {
    let events = ["memory.events", "memory/memory.oom_control"]
        .into_iter()
        .find_map(|name| fs::read_to_string(Path::new("/sys/fs/cgroup").join(name)).ok())?;
    events.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

fn signal_all(signals: &[Signal]) {
    for process in Process::current().family().into_iter().skip(1) {
        signals.iter().for_each(|signal| process.signal(*signal));
    }
}

/// The engine cannot end an exec, so this does: gently when the bridge says so, and at once if that goes.
async fn attend(socket: &Path) -> io::Result<()> {
    become_subreaper()?;
    let (bridge, mut children) = (UnixStream::connect(socket).await?, signal(SignalKind::child())?);
    let ((line, stdio), kills) = (link::receive(&bridge).await?, memory_kills());
    let job: Job = serde_json::from_slice(&line)?;
    let root = match start(&job, stdio) {
        Ok(root) => root,
        Err(error) => {
            return link::send(
                &bridge,
                &Ending::NotStarted(format!("cannot run {} in the container: {error}", job.program)),
                &[],
            )
            .await;
        }
    };
    let mut is_ending = false;
    let exit = loop {
        tokio::select! {
            _ = children.recv() => if let Some((_, exit)) = reaped().filter(|(pid, _)| *pid == root).last() { break exit },
            order = link::receive(&bridge) => match order {
                Ok(_) => {
                    is_ending = true;
                    signal_all(if job.has_terminal { &[Signal::TERM, Signal::HUP, Signal::CONT] } else { &[Signal::TERM, Signal::CONT] });
                }
                Err(_) => break Exit::Signal(Signal::KILL.as_raw()),
            },
        }
    };
    // What a program leaves behind when it exits by itself goes on.
    while (is_ending || exit.signal().is_some()) && !Process::current().children().is_empty() {
        signal_all(&[Signal::KILL]);
        tokio::time::sleep(Duration::from_millis(5)).await;
        reaped().for_each(drop);
    }
    // A wrapper such as a shell passes the kill on as its own status.
    let is_out_of_memory =
        !is_ending && exit.code() == Exit::Signal(Signal::KILL.as_raw()).code() && memory_kills() > kills;
    link::send(&bridge, &if is_out_of_memory { Ending::OutOfMemory } else { Ending::Exited(exit) }, &[]).await
}
