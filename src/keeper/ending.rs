//! Ending processes: asking first, and killing at a deadline.
//!
//! Only the keeper's own descendants are ever signalled. As it is a subreaper, that is everything
//! that any block started, however it detached itself.

use std::collections::HashSet;
use std::time::Duration;

use rustix::process::Signal;
use tokio::time::{Instant, sleep};
use troupe_actors::process::{Process, environment};
use troupe_protocol::BlockId;

use super::children::Children;

/// The wait between looks doubles from the first of these to the second.
const FIRST_LOOK: Duration = Duration::from_millis(1);
const SLOWEST_LOOK: Duration = Duration::from_millis(50);

/// A process in an uninterruptible sleep outlives SIGKILL. It is not waited for beyond this.
const KILL_PATIENCE: Duration = Duration::from_secs(2);

/// The processes already asked to end, each with its start time.
pub(super) type Asked = HashSet<(Process, u64)>;

fn identify(process: Process) -> Option<(Process, u64)> {
    Some((process, process.identity()?.started))
}

/// Returns once `find` finds nothing.
pub(super) async fn end(deadline: Instant, find: impl Fn(&Asked) -> Vec<Process>) {
    let (mut asked, mut pause) = (Asked::new(), FIRST_LOOK);
    loop {
        // A process that forks and exits while it is looked for can be missed once.
        let found = Some(find(&asked)).filter(|found| !found.is_empty()).unwrap_or_else(|| find(&asked));
        let now = Instant::now();
        if found.is_empty() {
            return;
        } else if now > deadline + KILL_PATIENCE {
            return tracing::warn!("these processes outlived SIGKILL: {found:?}");
        }
        // What they start while they tidy up is left alone until its own parent has gone.
        let is_first = asked.is_empty();
        let orphans = if is_first { Vec::new() } else { Process::current().children() };
        for process in found {
            let is_new = identify(process)
                .is_some_and(|identity| (is_first || orphans.contains(&process)) && asked.insert(identity));
            if now >= deadline {
                process.signal(Signal::KILL);
            } else if is_new {
                // An interactive shell ignores TERM, and a stopped process hears nothing.
                [Signal::TERM, Signal::HUP, Signal::CONT]
                    .into_iter()
                    .for_each(|signal| process.signal(signal));
            }
        }
        sleep(pause).await;
        pause = SLOWEST_LOOK.min(pause * 2);
    }
}

pub(super) fn everything(_: &Asked) -> Vec<Process> {
    Process::current().family().split_off(1)
}

/// The block's child and all below it, and the orphans that are its own: by the mark in their
/// environment, else by their session, else because they were found below it before.
pub(super) fn tree_of(block: BlockId, children: &Children, asked: &Asked) -> Vec<Process> {
    let is_ours = |orphan: &Process| {
        let Some(identity) = orphan.identity() else { return false };
        let mark = orphan.variable(environment::BLOCK_ID).and_then(|id| id.parse().ok());
        asked.contains(&(*orphan, identity.started))
            || mark.or(children.owner_of_session(identity.session)) == Some(block)
    };
    let mut tree = children.root_of(block).map_or(Vec::new(), |pid| Process(pid).family());
    let orphans = Process::current().children().into_iter().filter(|child| !children.is_root(child.0));
    tree.extend(orphans.filter(is_ours).flat_map(Process::family));
    tree
}
