//! The processes that the keeper started for blocks, and its copies of their descriptors.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use rustix::process::Rlimit;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, spawn_local};
use troupe_actors::now_ms;
use troupe_actors::process::{Spawned, Stdio, spawn};
use troupe_protocol::keeper::{Child, Exit, Launch};
use troupe_protocol::{BlockId, Error, ErrorCode, limits};

/// Frames that wait for one child to read its stdin. An agent has at most 64 messages in flight.
const STDIN_FRAMES: usize = 1_024;

/// What the server is given of a child.
#[derive(Clone)]
pub(super) struct Loan {
    pub child: Child,
    pub fds: Rc<[OwnedFd]>,
}

struct Held {
    loan: Loan,
    exit: watch::Sender<Option<Exit>>,
    stdin: Option<Stdin>,
    /// Open while the child runs, which may close its own and prompt on `/dev/tty` later.
    slave: Option<OwnedFd>,
}

struct Stdin {
    frames: mpsc::Sender<String>,
    last_number: u64,
    writer: AbortHandle,
}

impl Drop for Stdin {
    fn drop(&mut self) {
        self.writer.abort();
    }
}

pub(super) struct Children {
    /// The limit that the keeper was started with, which children get back.
    descriptor_limit: Rlimit,
    /// It starts from the clock, so that no number is an earlier keeper's.
    last_spawn: u64,
    held: HashMap<BlockId, Held>,
    /// The children that have not been reaped.
    running: HashMap<u32, BlockId>,
    /// The most recently closed blocks. A request to start one may still be on its way.
    closed: VecDeque<BlockId>,
}

impl Children {
    pub fn new(descriptor_limit: Rlimit) -> Self {
        let (held, running, closed) = Default::default();
        Self { descriptor_limit, last_spawn: now_ms() * 1_000, held, running, closed }
    }

    pub fn spawn(&mut self, launch: &Launch) -> Result<Loan, Error> {
        if self.root_of(launch.block).is_some() {
            return Err(Error::new(ErrorCode::Conflict, "this block's process is still running"));
        } else if self.closed.contains(&launch.block) {
            return Err(Error::new(ErrorCode::Conflict, "this block is closing"));
        }
        let Spawned { pid, stdio } =
            spawn(launch, self.descriptor_limit).map_err(|error| spawn_error(launch, &error))?;
        let (fds, stdin, slave) = match stdio {
            Stdio::Terminal { master, slave } => (vec![master], None, Some(slave)),
            Stdio::Pipes { stdin, stdout, stderr } => (vec![stdout, stderr], Stdin::open(stdin).ok(), None),
        };
        self.release(launch.block, None);
        self.last_spawn += 1;
        let loan = Loan { child: Child { spawn: self.last_spawn, pid, spawn_ms: now_ms() }, fds: fds.into() };
        self.running.insert(pid, launch.block);
        self.held
            .insert(launch.block, Held { loan: loan.clone(), exit: watch::Sender::new(None), stdin, slave });
        Ok(loan)
    }

    pub fn lend(&self, block: BlockId) -> Option<Loan> {
        self.held.get(&block).map(|held| held.loan.clone())
    }

    pub fn exit_of(&mut self, block: BlockId, spawn: u64) -> Option<watch::Receiver<Option<Exit>>> {
        self.find(block, spawn).map(|held| held.exit.subscribe())
    }

    /// An empty frame closes its stdin. A frame for a child that has gone is dropped; the server hears of the exit.
    pub fn write(&mut self, block: BlockId, spawn: u64, number: u64, frame: String) -> Result<(), Error> {
        let stdin = self.find(block, spawn).and_then(|held| held.stdin.as_mut());
        let Some(stdin) = stdin.filter(|stdin| number > stdin.last_number) else { return Ok(()) };
        if let Err(mpsc::error::TrySendError::Full(_)) = stdin.frames.try_send(frame) {
            return Err(Error::new(ErrorCode::Busy, "the agent is not reading its input"));
        }
        stdin.last_number = number;
        Ok(())
    }

    pub fn reaped(&mut self, pid: u32, exit: Exit) {
        if let Some(held) = self.running.remove(&pid).and_then(|block| self.held.get_mut(&block)) {
            (held.stdin, held.slave) = (None, None);
            held.exit.send_replace(Some(exit));
        }
    }

    /// Forgets an exited child: that one, or any.
    pub fn release(&mut self, block: BlockId, spawn: Option<u64>) {
        let is_it = |held: &Held| {
            held.exit.borrow().is_some() && spawn.is_none_or(|spawn| held.loan.child.spawn == spawn)
        };
        if let Entry::Occupied(held) = self.held.entry(block)
            && is_it(held.get())
        {
            for fd in held.remove().loan.fds.iter().flat_map(OwnedFd::try_clone) {
                spawn_local(discard_output(fd));
            }
        }
    }

    pub fn close(&mut self, block: BlockId) {
        self.closed.push_front(block);
        self.closed.truncate(limits::BLOCKS);
    }

    /// The block's child, while it runs.
    pub fn root_of(&self, block: BlockId) -> Option<u32> {
        self.held.get(&block).filter(|held| held.exit.borrow().is_none()).map(|held| held.loan.child.pid)
    }

    pub fn is_root(&self, pid: u32) -> bool {
        self.running.contains_key(&pid)
    }

    fn find(&mut self, block: BlockId, spawn: u64) -> Option<&mut Held> {
        self.held.get_mut(&block).filter(|held| held.loan.child.spawn == spawn)
    }
}

/// A background job that outlives the child may still write here, and would die of the error if
/// nobody read. This ends when the last such job does.
async fn discard_output(fd: OwnedFd) -> io::Result<()> {
    let fd = troupe_actors::process::watch(fd)?;
    while fd.async_io(Interest::READABLE, |fd| Ok(rustix::io::read(fd, &mut [0; 4 << 10])?)).await? > 0 {}
    Ok(())
}

impl Stdin {
    fn open(fd: OwnedFd) -> io::Result<Self> {
        let mut pipe = pipe::Sender::from_owned_fd(fd)?;
        let (frames, mut queue) = mpsc::channel::<String>(STDIN_FRAMES);
        let writer = spawn_local(async move {
            while let Some(frame) = queue.recv().await
                && !frame.is_empty()
                && pipe.write_all(frame.as_bytes()).await.is_ok()
            {}
        });
        Ok(Self { frames, last_number: 0, writer: writer.abort_handle() })
    }
}

fn spawn_error(launch: &Launch, error: &io::Error) -> Error {
    let program = launch.program.display();
    match error.kind() {
        // The program itself was found a moment ago.
        io::ErrorKind::NotFound => {
            Error::invalid(format!("cannot run {program}: its interpreter does not exist"))
        }
        io::ErrorKind::InvalidInput => {
            Error::invalid(format!("cannot run {program}: an argument or a variable holds a NUL"))
        }
        io::ErrorKind::Other | io::ErrorKind::OutOfMemory | io::ErrorKind::WouldBlock => {
            Error::new(ErrorCode::Busy, format!("cannot run {program}: {error}"))
        }
        _ => Error::invalid(format!("cannot run {program}: {error}")),
    }
}
