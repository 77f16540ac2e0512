//! What only Linux does this way: `/proc`, subreapers and `splice`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::pipe::SpliceFlags;
use rustix::process::{Pid, Resource, Rlimit, Signal};
use troupe_protocol::BlockId;

use super::environment;

/// Makes this process the parent of every orphan below it.
pub fn become_subreaper() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

pub(super) fn on_parent_death(signal: Option<Signal>) -> io::Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(signal)?)
}

/// Moves bytes from a pipe to a file in one step, so that no kill can fall between reading and writing.
pub fn move_to_file(pipe: BorrowedFd<'_>, file: &File, mut offset: u64, most: usize) -> io::Result<usize> {
    Ok(rustix::pipe::splice(pipe, None, file, Some(&mut offset), most, SpliceFlags::NONBLOCK)?)
}

/// A descriptor that can be read whenever a file in the folder has been written or replaced.
pub fn watch_folder(folder: &Path) -> io::Result<OwnedFd> {
    let events = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)?;
    inotify::add_watch(&events, folder, WatchFlags::MODIFY | WatchFlags::MOVED_TO | WatchFlags::CREATE)?;
    Ok(events)
}

/// Calls `action` with a name for `path` that fits a socket address, which holds only 108 bytes.
pub fn with_short_path<T>(path: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return action(path) };
    let folder = File::open(folder)?;
    action(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
}

/// A process by its id. It may be gone at any moment, and then has nothing to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process(pub u32);

impl From<Pid> for Process {
    fn from(pid: Pid) -> Self {
        Self(pid.as_raw_nonzero().get().unsigned_abs())
    }
}

/// What traces a process to its block: a number in its limit on file locks, which Linux inherits and
/// has not enforced since 2.4. Unlike a variable it survives `env -i` and a rewritten title, and can
/// be read from a process that forbids tracing; unlike joining a cgroup it costs no milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark(u64);

impl Mark {
    pub fn of(block: BlockId) -> Self {
        Self(block.0.as_u64_pair().1 >> 2)
    }

    /// Where the hard limit is too low for it, the mark in the environment has to do.
    pub(super) fn apply(self) {
        let limit = Rlimit { current: Some(self.0), ..rustix::process::getrlimit(Resource::Locks) };
        let _ = rustix::process::setrlimit(Resource::Locks, limit);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Its own, and that of the children that it has reaped.
    pub cpu: Duration,
    pub memory_bytes: u64,
}

impl Process {
    pub fn current() -> Self {
        Self(std::process::id())
    }

    pub fn all() -> impl Iterator<Item = Self> {
        fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok().map(Self))
    }

    /// A path to the file that it runs, which works even once that has been deleted or replaced.
    pub fn binary(self) -> PathBuf {
        self.path("exe").into()
    }

    pub fn children(self) -> Vec<Self> {
        let threads = fs::read_dir(self.path("task")).into_iter().flatten().flatten();
        let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
        lists.flat_map(|list| list.split(' ').flat_map(str::parse).map(Self).collect::<Vec<_>>()).collect()
    }

    /// Itself and all below it, parents first.
    pub fn family(self) -> Vec<Self> {
        let mut family = vec![self];
        let mut next = 0;
        while let Some(member) = family.get(next) {
            family.extend(member.children());
            next += 1;
        }
        family
    }

    /// Clock ticks from boot to its start, which tells it from a later process with the same id.
    pub fn started(self) -> Option<u64> {
        self.statistics([22]).map(|[started]| started)
    }

    pub fn age(self) -> Option<Duration> {
        let uptime = Duration::try_from(rustix::time::clock_gettime(rustix::time::ClockId::Boottime)).ok()?;
        Some(uptime.saturating_sub(
            Duration::from_secs(self.started()?) / rustix::param::clock_ticks_per_second() as u32,
        ))
    }

    pub fn usage(self) -> Option<Usage> {
        let [children_user, children_system, pages] = self.statistics([16, 17, 24])?;
        let reaped = Duration::from_secs(children_user + children_system)
            / rustix::param::clock_ticks_per_second() as u32;
        Some(Usage {
            cpu: super::sys::cpu_time(self.0)? + reaped,
            memory_bytes: pages * rustix::param::page_size() as u64,
        })
    }

    pub fn mark(self) -> Option<Mark> {
        let limits = fs::read_to_string(self.path("limits")).ok()?;
        let limit =
            limits.lines().find_map(|line| line.strip_prefix("Max file locks")?.split_whitespace().next());
        let from_limit =
            limit.and_then(|limit| limit.parse().ok()).filter(|limit| *limit > u32::MAX.into()).map(Mark);
        from_limit.or_else(|| self.variable(environment::BLOCK_ID)?.parse().ok().map(Mark::of))
    }

    /// Fields of `stat`, as proc(5) numbers them.
    fn statistics<const N: usize>(self, numbers: [usize; N]) -> Option<[u64; N]> {
        let stat = fs::read(self.path("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name comes second, in brackets, and may hold anything.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let values: Option<Vec<u64>> =
            numbers.iter().map(|number| fields.get(number - 3)?.parse().ok()).collect();
        values?.try_into().ok()
    }

    pub fn cwd(self) -> Option<PathBuf> {
        fs::read_link(self.path("cwd")).ok()
    }

    /// The files that it has open for writing. A descriptor's link has the mode that it was opened with.
    pub fn files_being_written(self) -> impl Iterator<Item = PathBuf> {
        let descriptors = fs::read_dir(self.path("fd")).into_iter().flatten().flatten();
        descriptors
            .filter(|fd| fd.metadata().is_ok_and(|link| !link.permissions().readonly()))
            .filter_map(|fd| fs::read_link(fd.path()).ok())
    }

    /// A variable of the environment that it was started with.
    pub fn variable(self, name: &str) -> Option<String> {
        self.strings("environ")
            .iter()
            .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    pub fn arguments(self) -> Vec<String> {
        self.strings("cmdline")
    }

    /// The name of its program, without a folder or the dash of a login shell.
    pub fn program(self) -> Option<String> {
        Some(base_name(self.arguments().first()?).trim_start_matches('-').to_owned())
    }

    /// Whether it is one of `programs`, directly or as the script that an interpreter runs.
    pub fn runs_any_of(self, programs: &[String]) -> bool {
        const INTERPRETERS: [&str; 7] = ["node", "bun", "deno", "python", "python3", "sh", "bash"];
        let arguments = self.arguments();
        let mut names = arguments.iter().filter(|word| !word.starts_with('-')).map(|word| base_name(word));
        let known = |name: &str| programs.iter().any(|program| program == name);
        names.next().is_some_and(|first| {
            known(first) || (INTERPRETERS.contains(&first) && names.next().is_some_and(known))
        })
    }

    /// Whether all of its threads wait for something. fish waits for one of its own before it runs a line.
    pub fn is_sleeping(self) -> bool {
        let sleeps = |thread: fs::DirEntry| {
            fs::read(thread.path().join("stat")).is_ok_and(|stat| {
                stat.rsplit(|byte| *byte == b')').next().is_some_and(|rest| rest.starts_with(b" S"))
            })
        };
        fs::read_dir(self.path("task")).is_ok_and(|threads| threads.flatten().all(sleeps))
    }

    /// Whether it sleeps on a lock, as fish does while a command of its prompt or start-up runs.
    pub fn is_on_a_lock(self) -> bool {
        fs::read_to_string(self.path("wchan")).is_ok_and(|place| place.contains("futex"))
    }

    /// Whether it sleeps where a plain `read` of a terminal does. False where the kernel will not say.
    pub fn is_reading(self) -> bool {
        fs::read_to_string(self.path("wchan"))
            .is_ok_and(|place| matches!(&*place, "wait_woken" | "n_tty_read"))
    }

    /// A process that has gone needs no signal, so that is no error.
    pub fn signal(self, signal: Signal) {
        if let Some(pid) = i32::try_from(self.0).ok().and_then(Pid::from_raw) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    fn strings(self, file: &str) -> Vec<String> {
        let bytes = fs::read(self.path(file)).unwrap_or_default();
        let words = bytes.split(|byte| *byte == 0).filter(|word| !word.is_empty());
        words.map(|word| OsStr::from_bytes(word).to_string_lossy().into_owned()).collect()
    }

    fn path(self, file: &str) -> String {
        format!("/proc/{}/{file}", self.0)
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The machine's PTYs: how many are in use, and how many it allows.
pub fn pty_use() -> Option<(u64, u64)> {
    let read =
        |name: &str| fs::read_to_string(format!("/proc/sys/kernel/pty/{name}")).ok()?.trim().parse().ok();
    read("nr").zip(read("max"))
}
