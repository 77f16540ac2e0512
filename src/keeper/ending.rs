//! Ending processes: asking first, and killing at a deadline.
//!
//! Only two kinds of process are ever signalled: the keeper's descendants, which as it is a subreaper
//! is all that any block started; and what an earlier keeper of this home left behind when it died.

use std::collections::HashSet;
use std::time::Duration;

use rustix::process::Signal;
use tokio::time::{Instant, sleep};
use troupe_actors::process::{Mark, Process};
use troupe_protocol::{BlockId, StopOutcome};

use super::Keeper;
use crate::home::Home;

/// The wait between looks doubles from the first of these to the second.
const FIRST_LOOK: Duration = Duration::from_millis(1);
const SLOWEST_LOOK: Duration = Duration::from_millis(50);

/// A process in an uninterruptible sleep outlives SIGKILL. It is not waited for beyond this.
const KILL_PATIENCE: Duration = Duration::from_secs(2);

/// An interactive shell ignores TERM, and a stopped process hears nothing.
pub(super) const HANG_UP: &[Signal] = &[Signal::TERM, Signal::HUP, Signal::CONT];
pub(super) const TERMINATE: &[Signal] = &[Signal::TERM, Signal::CONT];

/// A process with its start time, which tells it from a later one with its id.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Identity {
    process: Process,
    started: u64,
}

pub(super) type Known = HashSet<Identity>;

impl Identity {
    fn of(process: Process) -> Option<Self> {
        Some(Self { process, started: process.started()? })
    }

    /// None once it has gone, even if another has its id.
    pub fn process(&self) -> Option<Process> {
        (self.process.started() == Some(self.started)).then_some(self.process)
    }
}

/// Sends `signals` to what `find` finds, and SIGKILL from the deadline on, until it finds nothing.
/// `find` is given the processes that were asked already.
pub(super) async fn end(
    signals: &[Signal],
    deadline: Instant,
    find: impl Fn(&Known) -> Vec<Process>,
) -> StopOutcome {
    let (mut asked, mut pause, mut outcome) = (Known::new(), FIRST_LOOK, StopOutcome::NotRunning);
    loop {
        // A process that forks and exits while it is looked for can be missed once.
        let found = Some(find(&asked)).filter(|found| !found.is_empty()).unwrap_or_else(|| find(&asked));
        let now = Instant::now();
        if found.is_empty() {
            return outcome;
        } else if now > deadline + KILL_PATIENCE {
            tracing::warn!("these processes outlived SIGKILL: {found:?}");
            return outcome;
        }
        // What they start while they tidy up is left alone until its own parent has gone.
        let orphans = (outcome != StopOutcome::NotRunning).then(|| Process::current().children());
        outcome = if now >= deadline { StopOutcome::Killed } else { StopOutcome::Exited };
        for process in found {
            let is_due = orphans.as_ref().is_none_or(|orphans| orphans.contains(&process));
            if now >= deadline {
                process.signal(Signal::KILL);
            } else if is_due && Identity::of(process).is_some_and(|identity| asked.insert(identity)) {
                signals.iter().for_each(|signal| process.signal(*signal));
            }
        }
        sleep(pause).await;
        pause = SLOWEST_LOOK.min(pause * 2);
    }
}

/// The processes of this home's blocks that outlived their keeper.
pub(super) fn find_strays(home: &Home) -> Known {
    let ids = std::fs::read_dir(home.dir.join("blocks")).into_iter().flatten().flatten();
    let marks: HashSet<Mark> =
        ids.filter_map(|dir| dir.file_name().to_str()?.parse().ok().map(Mark::of)).collect();
    let is_marked = |process: &Process| process.mark().is_some_and(|mark| marks.contains(&mark));
    // If one of them started us, ending them would end us.
    if is_marked(&Process::current()) {
        Known::new()
    } else {
        Process::all().filter(is_marked).filter_map(Identity::of).collect()
    }
}

impl Keeper {
    pub(super) fn everything(&self) -> Vec<Process> {
        let strays = self.living_strays().flat_map(Process::family);
        Process::current().family().into_iter().skip(1).chain(strays).collect()
    }

    /// The block's child and all below it, and the orphans that are its own: by their mark, or because
    /// they were found below it before.
    pub(super) fn tree_of(&self, block: BlockId, asked: &Known) -> Vec<Process> {
        let (children, server) = (self.children.borrow(), self.server.borrow().pid());
        let mut tree = children.root_of(block).map_or(Vec::new(), |pid| Process(pid).family());
        let is_orphan = |child: &Process| !children.is_root(child.0) && Some(child.0) != server;
        let is_ours = |orphan: &Process| {
            orphan.mark() == Some(Mark::of(block))
                || Identity::of(*orphan).is_some_and(|known| asked.contains(&known))
        };
        let orphans = Process::current().children().into_iter().filter(is_orphan).chain(self.living_strays());
        tree.extend(orphans.filter(is_ours).flat_map(Process::family));
        tree
    }

    /// We cannot reap these, so a zombie among them counts as gone.
    fn living_strays(&self) -> impl Iterator<Item = Process> {
        self.strays.iter().filter_map(Identity::process).filter(|process| process.program().is_some())
    }
}
