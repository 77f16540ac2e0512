//! The client of `/ws`: events go out, and requests come in.

use std::collections::VecDeque;
use std::sync::Arc;

use actix::prelude::*;
use futures_util::future::OptionFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore, mpsc};
use troupe_protocol::command::{
    AgentInput, Command, ListBlocks, ReadScreen, ReadTranscript, SendInput, SendMessage,
};
use troupe_protocol::{Error, ErrorCode, Event, Response, Subscription, Window, limits};

use super::subscriptions::Subscriptions;
use super::{Client, Frame, json_frame};
use crate::attention::Seat;
use crate::bus::Published;
use crate::commands::parse;
use crate::kernel::{Kept, Supervised};
use crate::metrics::{Interest, Subscribe};
use crate::registry::Seen;
use crate::{Caller, Runtime};

/// The methods of a lane run one at a time, in the order in which the socket sent them. Input and
/// messages must keep their order; and a client that ignores its reads must not have them pile up.
const LANES: [&[&str]; 3] = [
    &[SendInput::METHOD],
    &[SendMessage::METHOD, AgentInput::METHOD],
    &[ReadScreen::METHOD, ReadTranscript::METHOD, ListBlocks::METHOD],
];

impl Runtime {
    /// Sends the events after `since`, or from now on.
    pub async fn connect(
        self: &Arc<Self>,
        caller: Caller,
        since: Option<u64>,
    ) -> Result<(Client, mpsc::Receiver<Frame>), Error> {
        caller.must_be_on_host_or(&[])?;
        let seq = match since {
            Some(seq) => seq,
            None => self.services.bus.newest().await?,
        };
        self.start_client::<EventClient>(&self.services.threads.control, |out| State {
            runtime: self.clone(),
            caller,
            out,
            seq,
            subscriptions: Subscriptions::default(),
            requests: Arc::new(Semaphore::new(limits::REQUESTS_PER_CLIENT)),
            lanes: Arc::default(),
            stats: None,
            seat: self.services.windows.seat(),
        })
    }
}

struct State {
    runtime: Arc<Runtime>,
    caller: Caller,
    out: mpsc::Sender<Frame>,
    /// The last event that was sent or passed over.
    seq: u64,
    subscriptions: Subscriptions,
    requests: Arc<Semaphore>,
    lanes: Arc<[Mutex<()>; LANES.len()]>,
    /// Keeps the sampling going while this client subscribes to it.
    stats: Option<Interest>,
    seat: Seat,
}

struct EventClient {
    state: Kept<Self>,
}

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    id: Value,
    #[serde(default)]
    method: String,
    #[serde(default)]
    params: Value,
}

impl EventClient {
    /// Sends what fits, and then waits for room or for more events.
    fn forward(&mut self, mut events: VecDeque<Arc<Published>>, ctx: &mut Context<Self>) {
        let State { runtime, out, seq, subscriptions, .. } = &mut *self.state;
        while let Some(event) = events.front() {
            if subscriptions.want(event.name, &event.scopes) {
                let Ok(room) = out.try_reserve() else { break };
                room.send(Frame::Text(event.json.clone()));
            }
            *seq = event.seq;
            events.pop_front();
        }
        let (out, next) = (out.clone(), events.is_empty().then(|| runtime.services.bus.read(*seq)));
        let more = async move {
            match next {
                Some(next) => next.await.ok().map(VecDeque::from),
                None => out.reserve().await.ok().map(|_| events),
            }
        };
        ctx.spawn(more.into_actor(self).map(|events, this, ctx| match events {
            Some(events) => this.forward(events, ctx),
            None => ctx.stop(),
        }));
    }

    fn follow_stats(&mut self, ctx: &mut Context<Self>) {
        if !self.state.subscriptions.has_named(Event::BLOCK_STATS) {
            self.state.stats = None;
        } else if self.state.stats.is_none() {
            let subscribed = self.state.runtime.services.metrics.insist(Subscribe).into_actor(self);
            ctx.wait(subscribed.map(|interest, this, _| this.state.stats = interest.ok()));
        }
    }

    /// Returns the response, unless a task will send it.
    fn take(&mut self, text: &str) -> Option<Response> {
        let Request { id, method, params } = match serde_json::from_str(text) {
            Ok(request) => request,
            Err(error) => {
                let error =
                    Error::invalid(format!("a request is {{\"id\", \"method\", \"params\"}}: {error}"));
                return Some(Response::Error { id: Value::Null, error });
            }
        };
        let subscriptions = &mut self.state.subscriptions;
        let done = match method.as_str() {
            "eventsub" => parse(params).and_then(|subscription| subscriptions.add(subscription)),
            "eventunsub" => {
                parse(params).and_then(|unwanted: Subscription| subscriptions.remove(&unwanted.event))
            }
            "eventunsuball" => {
                subscriptions.clear();
                Ok(())
            }
            "window.show" => parse(params).and_then(|window| self.show(window)),
            _ => Err(self.run(id.clone(), method, params).err()?),
        };
        Some(response(id, done.map(|()| json!({}))))
    }

    /// An agent that posed as a page could keep the person from being alerted.
    fn show(&self, window: Window) -> Result<(), Error> {
        self.state.caller.must_be_operator("stand for a window")?;
        if window.block_ids.len() > limits::BLOCKS {
            return Err(Error::new(
                ErrorCode::TooLarge,
                format!("a window shows at most {} blocks", limits::BLOCKS),
            ));
        }
        // One that can answer nothing does not count as the person looking.
        if self.state.caller.must_write().is_ok() {
            drop(self.state.runtime.services.registry.tell(Seen(window.block_ids.clone())));
            self.state.seat.show(window);
        }
        Ok(())
    }

    /// The command runs outside the actor, so that a crash of the actor does not leave it unanswered.
    fn run(&self, id: Value, method: String, params: Value) -> Result<(), Error> {
        let State { runtime, caller, out, requests, lanes, .. } = &*self.state;
        let slot = requests.clone().try_acquire_owned().map_err(|_| {
            let message = format!(
                "{} requests are in flight on this socket, which is the limit",
                limits::REQUESTS_PER_CLIENT
            );
            Error::new(ErrorCode::Busy, message)
        })?;
        let (runtime, caller, out, lanes) = (runtime.clone(), caller.clone(), out.clone(), lanes.clone());
        actix::spawn(async move {
            let answer = async {
                let lane = lanes.iter().zip(LANES).find(|(_, methods)| methods.contains(&&*method));
                let _turn = OptionFuture::from(lane.map(|(lane, _)| lane.lock())).await;
                let frame = match runtime.run_method(&caller, &method, params).await {
                    Ok(result) => Frame::Text(format!(r#"{{"id":{id},"result":{result}}}"#)),
                    Err(error) => json_frame(&Response::Error { id, error }),
                };
                drop(out.send(frame).await);
            };
            tokio::select! {
                biased;
                () = answer => {}
                () = out.closed() => {}
            }
            drop(slot);
        });
        Ok(())
    }
}

fn response(id: Value, result: Result<Value, Error>) -> Response {
    match result {
        Ok(result) => Response::Result { id, result },
        Err(error) => Response::Error { id, error },
    }
}

impl Supervised for EventClient {
    const KIND: &'static str = "client";
    /// The edge hands in one frame at a time.
    const MAILBOX: usize = 4;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state })
    }
}

impl Actor for EventClient {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.forward(VecDeque::new(), ctx);
        self.follow_stats(ctx);
    }
}

impl Handler<Frame> for EventClient {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, frame: Frame, ctx: &mut Context<Self>) -> Self::Result {
        let response = match frame {
            Frame::Text(text) => self.take(&text),
            _ => Some(Response::Error { id: Value::Null, error: Error::invalid("requests are text frames") }),
        };
        self.follow_stats(ctx);
        let out = self.state.out.clone();
        Box::pin(fut::wrap_future(async move {
            if let Some(response) = response {
                drop(out.send(json_frame(&response)).await);
            }
        }))
    }
}
