//! The only unsafe code in troupe, each piece behind a safe function.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use portable_pty::MasterPty;
use rustix::process::{Resource, Rlimit, Signal};
use tokio::io::unix::AsyncFd;

use super::Mark;

/// Makes a descriptor non-blocking and registers it with this thread's reactor.
pub fn watch(fd: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    rustix::io::ioctl_fionbio(&fd, true)?;
    // SAFETY: an `OwnedFd` stays open, and keeps its number, for as long as the `AsyncFd` owns it.
    Ok(unsafe { AsyncFd::register(fd) }?)
}

pub(super) fn duplicate_master(master: &dyn MasterPty) -> io::Result<OwnedFd> {
    let fd = master.as_raw_fd().ok_or_else(|| io::Error::other("the PTY has no descriptor"))?;
    // SAFETY: `master` owns the descriptor and outlives this borrow.
    unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()
}

/// glibc keeps what is freed below anything that is still in use, until it is told not to.
pub(crate) fn give_back_memory() {
    // SAFETY: it only releases pages that the allocator has free.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}

/// What all of a process's threads have used, to the nanosecond; `/proc` has it only to a hundredth.
pub(super) fn cpu_time(pid: u32) -> Option<Duration> {
    let (pid, mut clock, mut time) = (pid.try_into().ok()?, 0, libc::timespec::default());
    // SAFETY: each call only writes to the variable that it is given.
    let read = unsafe {
        libc::clock_getcpuclockid(pid, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// How a child is set apart from its parent, beyond getting a session of its own.
#[derive(Clone, Copy, Default)]
pub struct Detach {
    /// Its stdin is a PTY, which becomes its controlling terminal.
    pub terminal: bool,
    /// What it is sent when its parent dies.
    pub orphaned: Option<Signal>,
    pub descriptor_limit: Option<Rlimit>,
    pub mark: Option<Mark>,
}

pub fn detach(command: &mut Command, how: Detach) {
    let prepare = move || {
        rustix::process::setsid()?;
        if how.terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        if let Some(limit) = how.descriptor_limit {
            rustix::process::setrlimit(Resource::Nofile, limit)?;
        }
        how.mark.into_iter().for_each(Mark::apply);
        // A parent started by `nohup` or with `&` ignores these, and a child would inherit that.
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU]
        {
            // SAFETY: the default disposition runs no code of ours.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        // What the parent inherited must not reach the child. A kernel before 5.11 cannot do this.
        // SAFETY: this only sets a flag on descriptors, and closes none before the exec.
        unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) };
        super::linux::on_parent_death(how.orphaned)
    };
    // SAFETY: `prepare` makes only async-signal-safe system calls, and does not allocate.
    unsafe { command.pre_exec(prepare) };
}

/// To the most that is allowed. Returns what it was.
pub fn raise_descriptor_limit() -> io::Result<Rlimit> {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    Ok(limit)
}
