use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use tokio::sync::mpsc;
use tokio::time::Instant;
use troupe_protocol::{ActorState, Error};

use super::supervisor::{BUDGET, BUDGET_WINDOW, FIRST_DELAY};
use super::{Deferred, Kept, MailError, Mailbox, Node, Supervised};

/// Keeps a log across crashes, and a count that a crash resets.
struct Probe {
    log: Kept<Self>,
    noted: usize,
    parked: Vec<Deferred<()>>,
}

impl Actor for Probe {
    type Context = Context<Self>;

    fn stopped(&mut self, _: &mut Context<Self>) {
        assert!(self.log.contains(&0), "`stopped` ran without a stop");
    }
}

impl Supervised for Probe {
    const KIND: &'static str = "probe";
    const MAILBOX: usize = 8;
    type Kept = Vec<u32>;

    fn incarnate(log: Kept<Self>) -> Result<Self, Error> {
        assert!(!log.contains(&666), "cannot start");
        Ok(Self { log, noted: 0, parked: Vec::new() })
    }
}

#[derive(Clone, Message)]
#[rtype(result = "(Vec<u32>, usize)")]
struct Note(u32);

impl Handler<Note> for Probe {
    type Result = MessageResult<Note>;

    fn handle(&mut self, Note(n): Note, _: &mut Context<Self>) -> Self::Result {
        self.log.push(n);
        self.noted += 1;
        MessageResult((self.log.clone(), self.noted))
    }
}

#[derive(Clone, Message)]
#[rtype(result = "()")]
enum Do {
    Panic,
    PanicInTimer,
    Hang,
    Stop,
    ParkOnce,
}

impl Handler<Do> for Probe {
    type Result = Deferred<()>;

    fn handle(&mut self, what: Do, ctx: &mut Context<Self>) -> Deferred<()> {
        match what {
            Do::Panic => panic!("asked to"),
            Do::PanicInTimer => drop(ctx.run_later(Duration::ZERO, |_, _| panic!("in a timer"))),
            Do::Hang => ctx.wait(std::future::pending().into_actor(self)),
            Do::Stop => ctx.stop(),
            Do::ParkOnce if self.log.is_empty() => {
                self.log.push(1);
                self.parked.push(Deferred::later());
                return self.parked[0].clone();
            }
            Do::ParkOnce => {}
        }
        Deferred::now(())
    }
}

fn start() -> (Arc<Node>, Mailbox<Probe>, mpsc::UnboundedReceiver<String>) {
    tokio::time::pause();
    let root = Node::root("root");
    let (probe, inbox) = Mailbox::new(&root, "probe");
    let (parent, escalations) = mpsc::unbounded_channel();
    inbox.start(&Arbiter::current(), Vec::new(), Arc::new(move |panic| parent.send(panic).unwrap()));
    (root, probe, escalations)
}

#[actix::test]
async fn a_panic_keeps_the_address_the_queue_and_its_order() {
    let (root, probe, _) = start();
    probe.tell(Note(1)).unwrap();
    let panicking = probe.ask(Do::Panic);
    drop(probe.ask(Note(2)));
    assert_eq!(probe.ask(Note(3)).await, Ok((vec![1, 2, 3], 2)));
    assert_eq!(panicking.await, Err(MailError::Interrupted("probe".into())));
    let info = &root.describe().children[0];
    assert_eq!((info.restarts, info.handled, info.mailbox), (1, 4, 0));
    assert_eq!((info.state, info.last_panic.as_deref()), (ActorState::Running, Some("asked to")));
}

#[actix::test]
async fn a_panic_in_a_timer_is_a_crash_too() {
    let (_root, probe, _) = start();
    probe.ask(Do::PanicInTimer).await.unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(probe.node().describe().last_panic.as_deref(), Some("in a timer"));
    assert!(probe.ask(Note(1)).await.is_ok());
}

#[actix::test]
async fn the_bound_holds_across_clones() {
    let (_root, probe, _) = start();
    let admitted = (0..100).filter(|n| probe.clone().tell(Note(*n)).is_ok()).count();
    assert_eq!(admitted, Probe::MAILBOX);
    assert_eq!(probe.tell(Note(1)), Err(MailError::Full("probe".into())));
    assert_eq!(probe.insist(Note(1)).await.unwrap().1, Probe::MAILBOX + 1);
}

#[actix::test]
async fn the_back_off_grows_and_a_spent_budget_escalates() {
    let (_root, probe, mut escalations) = start();
    let mut delays = Vec::new();
    for _ in 0..BUDGET {
        probe.node().crash().await;
        let crashed = Instant::now();
        probe.ask(Note(1)).await.unwrap();
        delays.push(crashed.elapsed());
    }
    assert!(delays[0] < FIRST_DELAY * 2 && delays[5] >= FIRST_DELAY * 32, "{delays:?}");
    assert!(escalations.is_empty());

    probe.tell(Do::Panic).unwrap();
    let queued = probe.ask(Note(2));
    assert_eq!(escalations.recv().await.unwrap(), "probe crashed too often: asked to");
    assert!(queued.await.is_err());
    assert_eq!(probe.tell(Note(3)), Err(MailError::Failed("probe".into())));

    probe.node().restart().await;
    assert!(probe.ask(Note(4)).await.is_ok());
}

#[actix::test]
async fn rare_crashes_never_spend_the_budget() {
    let (_root, probe, escalations) = start();
    for _ in 0..BUDGET * 2 {
        probe.node().crash().await;
        tokio::time::sleep(BUDGET_WINDOW / 10).await;
    }
    assert!(escalations.is_empty());
    assert_eq!(probe.node().describe().restarts, BUDGET as u64 * 2);
}

#[actix::test]
async fn an_actor_that_cannot_start_escalates() {
    let (_root, probe, mut escalations) = start();
    probe.tell(Note(666)).unwrap();
    probe.tell(Do::Panic).unwrap();
    assert!(escalations.recv().await.unwrap().ends_with("cannot start"));
}

#[actix::test]
async fn a_restart_frees_an_actor_that_hangs() {
    let (_root, probe, _) = start();
    probe.ask(Do::Hang).await.unwrap();
    let queued = probe.ask(Note(1));
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(probe.node().describe().mailbox, 1);
    probe.node().restart().await;
    assert!(queued.await.is_ok());
}

#[actix::test]
async fn insisting_outlasts_a_crash() {
    let (_root, probe, _) = start();
    let parked = probe.insist(Do::ParkOnce);
    probe.node().crash().await;
    assert_eq!(parked.await, Ok(()));
}

#[actix::test]
async fn an_actor_that_stops_leaves_the_tree_for_good() {
    let (root, probe, _) = start();
    probe.tell(Note(0)).unwrap();
    probe.tell(Do::Stop).unwrap();
    assert_eq!(probe.insist(Note(1)).await, Err(MailError::Stopped("probe".into())));
    assert!(root.describe().children.is_empty());
}
