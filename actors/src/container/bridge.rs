//! The keeper's child for a program in a container. It holds the engine's exec, which cannot be
//! attached to again, so a killed server costs nothing.
//!
//! It relays no bytes. It hands its own stdin, stdout and stderr to troupe's process inside, over a
//! socket in the container's folder, with the command and its variables. So the engine never sees a
//! secret, and a terminal there is the very PTY that the server reads.

use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use troupe_protocol::keeper::{Exit, Launch};
use uuid::Uuid;

use super::engine::Engine;
use super::fault::{Fault, detail};
use super::inside::{Ending, Job, Task};
use super::prepare::exec_of;
use super::{RUN, Ready};
use crate::process::environment::Environment;
use crate::process::{link, with_short_path};

/// The hidden verb of the binary that is this.
pub const BRIDGE_VERB: &str = "internal-bridge";

/// The exit status when the fault is not the program's. The last line on stderr then gives the reason,
/// after [`REASON_PREFIX`].
pub(crate) const FAILED: i32 = 125;
pub(crate) const REASON_PREFIX: &str = "[troupe] ";

/// The bridge's one variable. Its arguments are the program's.
const VARIABLE: &str = "TROUPE_BRIDGE";

#[derive(Serialize, Deserialize)]
struct Orders {
    ready: Ready,
    job: Job,
    /// Where to write the host's id of the process inside.
    pid_file: PathBuf,
}

impl Ready {
    /// Turns a launch that is meant for the container into one of its bridge.
    pub(crate) fn bridged(
        &self,
        launch: Launch,
        seeds: Environment,
        troupe: PathBuf,
        pid_file: PathBuf,
    ) -> Launch {
        let Launch { block, program, args, cwd, env, terminal, .. } = launch;
        let (program, env) =
            (program.display().to_string(), self.env.clone().into_iter().chain(env).collect());
        let job = Job { block, program, args: Vec::new(), cwd, env, seeds, has_terminal: terminal.is_some() };
        let orders = serde_json::json!(Orders { ready: self.clone(), job, pid_file }).to_string();
        let args = [BRIDGE_VERB, "--"].map(str::to_owned).into_iter().chain(args).collect();
        Launch {
            block,
            program: troupe,
            args,
            cwd: "/".into(),
            env: [(VARIABLE.to_owned(), orders)].into(),
            terminal,
            is_bridge: true,
        }
    }
}

/// Gives the status to exit with.
pub fn run(args: Vec<String>) -> io::Result<i32> {
    let mut orders: Orders = serde_json::from_str(&std::env::var(VARIABLE).map_err(io::Error::other)?)?;
    orders.job.args = args;
    let socket = orders.ready.dir.join(format!("{}.sock", Uuid::new_v4().simple()));
    let ended =
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(hold(&orders, &socket));
    drop(std::fs::remove_file(socket).and(std::fs::remove_file(&orders.pid_file)));
    let why = match ended {
        Ok(Ending::Exited(exit)) => return Ok(exit.code()),
        Ok(Ending::OutOfMemory) => Fault::OutOfMemory.to_string(),
        Ok(Ending::NotStarted(why)) => detail(&why),
        Err(fault) => fault.to_string(),
    };
    eprintln!("\r\n{REASON_PREFIX}{why}\r");
    Ok(FAILED)
}

async fn hold(Orders { ready, job, pid_file }: &Orders, socket: &Path) -> Result<Ending, Fault> {
    let listener = with_short_path(socket, |path| UnixListener::bind(path))?;
    let engine = Engine::at(ready.engine.clone()).await?;
    let task = Task::Run(Path::new(RUN).join(socket.file_name().unwrap_or_default()));
    let mut exec = std::pin::pin!(engine.run(&ready.container, exec_of(&ready.troupe, &task)));
    let inside = tokio::select! {
        accepted = listener.accept() => accepted?.0,
        ran = &mut exec => {
            let fault = ran.map_or_else(|fault| fault, |(_, said)| Fault::Engine(detail(&said)));
            return Err(why_stopped(&engine, ready).await.unwrap_or(fault));
        }
    };
    drop((listener, std::fs::remove_file(socket)));
    std::fs::write(pid_file, inside.peer_cred()?.pid().unwrap_or(0).to_string())?;
    // From here the exec is only held. An engine that keeps its containers through a restart drops it.
    match follow(&inside, job).await {
        Ok(ending) => Ok(ending),
        Err(_) => Err(why_stopped(&engine, ready).await.unwrap_or(Fault::Stopped)),
    }
}

async fn follow(inside: &UnixStream, job: &Job) -> io::Result<Ending> {
    let (mut terminate, mut hang_up) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let stdio =
        [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()].map(|fd| fd.try_clone_to_owned());
    link::send(inside, job, &stdio.into_iter().collect::<io::Result<Vec<_>>>()?).await?;
    let mut ending = std::pin::pin!(link::receive(inside));
    tokio::select! {
        ending = &mut ending => return Ok(serde_json::from_slice(&ending?.0)?),
        _ = terminate.recv() => {}
        _ = hang_up.recv() => {}
    }
    link::send(inside, &(), &[]).await?;
    let ending = ending.await.ok().and_then(|(line, _)| serde_json::from_slice(&line).ok());
    Ok(ending.unwrap_or(Ending::Exited(Exit::Signal(libc::SIGTERM))))
}

/// None if the container runs.
async fn why_stopped(engine: &Engine, ready: &Ready) -> Option<Fault> {
    match engine.inspect(&ready.container).await.ok().flatten().and_then(|found| found.state) {
        Some(state) if state.running == Some(true) => None,
        Some(state) if state.oom_killed == Some(true) => Some(Fault::OutOfMemory),
        _ => Some(Fault::Stopped),
    }
}
