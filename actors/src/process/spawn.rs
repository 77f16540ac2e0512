//! Starts a block's program on a PTY or on pipes. The keeper calls this; the server never does.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;

use portable_pty::PtySize;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Rlimit, Signal};
use rustix::termios::{InputModes, OptionalActions};
use troupe_protocol::TermSize;
use troupe_protocol::keeper::Launch;

use super::{Detach, Mark, detach, sys};

pub struct Spawned {
    pub pid: u32,
    pub stdio: Stdio,
}

/// Our ends.
pub enum Stdio {
    Terminal { master: OwnedFd, slave: OwnedFd },
    Pipes { stdin: OwnedFd, stdout: OwnedFd, stderr: OwnedFd },
}

/// The caller reaps the child.
pub fn spawn(launch: &Launch, descriptor_limit: Rlimit) -> io::Result<Spawned> {
    // std's `Command`, unlike portable-pty's, reports a failed exec and a missing directory.
    let mut command = Command::new(&launch.program);
    command.args(&launch.args).current_dir(&launch.cwd).env_clear().envs(&launch.env);
    let mut how = Detach {
        descriptor_limit: Some(descriptor_limit),
        mark: Some(Mark::of(launch.block)),
        ..Detach::default()
    };
    let stdio = match launch.terminal {
        Some(size) => {
            let (master, slave) = open_pty(size)?;
            command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave.try_clone()?);
            (how.terminal, how.orphaned) = (!launch.is_bridge, launch.is_bridge.then_some(Signal::TERM));
            Stdio::Terminal { master, slave }
        }
        None => {
            let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
            command.stdin(stdin.0).stdout(stdout.1).stderr(stderr.1);
            // A terminal hangs up when the keeper dies. An agent would go on working unseen.
            how.orphaned = Some(Signal::TERM);
            Stdio::Pipes { stdin: stdin.1.into(), stdout: stdout.0.into(), stderr: stderr.0.into() }
        }
    };
    detach(&mut command, how);
    Ok(Spawned { pid: command.spawn()?.id(), stdio })
}

fn open_pty(TermSize { rows, cols }: TermSize) -> io::Result<(OwnedFd, OwnedFd)> {
    let size = PtySize { rows, cols, ..PtySize::default() };
    let pair = portable_pty::native_pty_system().openpty(size).map_err(|error| {
        // portable-pty keeps only the words. The kernel's are those for a full disk.
        match error.to_string() {
            said if said.contains("No space left") => {
                io::Error::other("no PTY is left; close a terminal, or raise kernel.pty.max")
            }
            said => io::Error::other(said),
        }
    })?;
    let name = pair.master.tty_name().ok_or_else(|| io::Error::other("the PTY has no name"))?;
    let slave = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    // Without this, Backspace at a plain prompt removes one byte of a character.
    let mut modes = rustix::termios::tcgetattr(&slave)?;
    modes.input_modes |= InputModes::IUTF8;
    rustix::termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
    Ok((sys::duplicate_master(&*pair.master)?, slave))
}
