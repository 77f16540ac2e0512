//! The client of `…/attach`: a cursor on a terminal's output, and its keyboard.

use actix::prelude::*;
use bytes::Bytes;
use serde::Deserialize;
use tokio::sync::mpsc;
use troupe_protocol::{AttachControl, AttachNotice, Error, ErrorCode, Policy, TermSize};

use super::{Client, Frame, json_frame, tty};
use crate::block::BlockHandle;
use crate::block::terminal::{Cursor, Follow, Input, Item, Place, Release, Terminal, Typist};
use crate::kernel::{Kept, MailError, Mailbox, Supervised};
use crate::{Caller, Runtime, registry};

/// How far ahead of its acknowledgements a client that gives them is sent.
const WINDOW_BYTES: u64 = 1 << 20;

/// How long after its terminal has stopped a block may take to be gone.
const CLOSE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttachOptions {
    pub blockid: String,
    /// The client says what it has drawn, as a browser must, which reads its socket without limit.
    pub ack: Option<bool>,
    /// With `cols`, the size to take before the first repaint.
    pub rows: Option<u16>,
    pub cols: Option<u16>,
    /// It only watches: it can neither type nor resize.
    pub readonly: Option<bool>,
    /// False leaves the history out of the first repaint.
    pub history: Option<bool>,
    /// No repaint: the output itself, from this offset.
    pub from: Option<u64>,
    /// For `troupe attach`: the terminal that it lends, that terminal's identity, and the key that detaches.
    pub tty: Option<std::path::PathBuf>,
    pub tty_id: Option<String>,
    pub detach: Option<u8>,
}

impl Runtime {
    pub async fn attach(
        &self,
        caller: Caller,
        options: AttachOptions,
    ) -> Result<(Client, mpsc::Receiver<Frame>), Error> {
        caller.must_be_on_host_or(&[])?;
        let lent = options.tty.map(|path| {
            caller.must_be_operator("lend a terminal").and(caller.must_write())?;
            tty::open(&path, options.tty_id.as_deref())
        });
        let lent = lent.transpose()?;
        let block = self.resolve(options.blockid).await?;
        let (terminal, typist) = (block.terminal()?.clone(), caller.typist());
        let forbidden = |why: &str| Some(Error::new(ErrorCode::Forbidden, why));
        let refusal = match caller.agent_in_drawer(&block) {
            _ if options.readonly == Some(true) => forbidden("this client is read-only"),
            Some(agent) if agent.spec()?.policy != Policy::Allow => {
                forbidden("keys cannot be put to the person one by one; use `troupe type`")
            }
            _ => caller.must_write().and(caller.must_control(&block)).err(),
        };
        let size = options.rows.zip(options.cols).map(|(rows, cols)| TermSize { rows, cols });
        if size.is_some() && refusal.is_none() {
            terminal.ask(Input { by: typist, size, ..Input::default() }).await??;
        }
        let place = options
            .from
            .map_or(Place::Unpainted { with_history: options.history != Some(false) }, Place::Streaming);
        let unacknowledged = options.ack.filter(|ack| *ack).map(|_| 0);
        let thread = &self.services.threads.terminals;
        let client = self.start_client::<Viewer>(thread, |out| State {
            block,
            terminal,
            refusal,
            out,
            typist,
            cursor: Cursor::at(place),
            size,
            unacknowledged,
        })?;
        Ok(match lent {
            Some(lent) => tty::lend(lent, options.detach.unwrap_or_default(), thread, client),
            None => client,
        })
    }
}

struct State {
    block: BlockHandle,
    terminal: Mailbox<Terminal>,
    /// Why this client may only watch.
    refusal: Option<Error>,
    out: mpsc::Sender<Frame>,
    typist: Typist,
    cursor: Cursor,
    /// The size that the terminal takes whenever this client types.
    size: Option<TermSize>,
    /// The bytes sent and not yet drawn, if the client gives acknowledgements.
    unacknowledged: Option<u64>,
}

struct Viewer {
    state: Kept<Self>,
    following: Option<SpawnHandle>,
}

impl Viewer {
    fn follow(&mut self, ctx: &mut Context<Self>) {
        if self.following.is_some() || self.state.unacknowledged.is_some_and(|bytes| bytes >= WINDOW_BYTES) {
            return;
        }
        let State { block, terminal, out, cursor, .. } = &*self.state;
        let (block, terminal, out, cursor) = (block.clone(), terminal.clone(), out.clone(), *cursor);
        let next = async move {
            let room = out.clone().reserve_owned().await.ok()?;
            let last = match terminal.insist(Follow(cursor)).await {
                Ok(Ok(next)) => return Some((room, next)),
                Ok(Err(error)) => AttachNotice::Error(error),
                Err(MailError::Stopped(_)) => {
                    // If only its controller is changing, the block stays, and the client attaches again.
                    tokio::time::timeout(CLOSE_PATIENCE, block.closed()).await.ok()?;
                    AttachNotice::Closed {}
                }
                Err(error) => AttachNotice::Error(error.into()),
            };
            room.send(json_frame(&last));
            drop(out.send(Frame::Close).await);
            None
        };
        self.following = Some(ctx.spawn(next.into_actor(self).map(|next, this, ctx| {
            let Some((room, (item, cursor))) = next else { return ctx.stop() };
            room.send(match item {
                Item::Notice(notice) => json_frame(&notice),
                Item::Bytes(bytes) => {
                    this.state.unacknowledged.iter_mut().for_each(|sent| *sent += bytes.len() as u64);
                    Frame::Binary(bytes)
                }
            });
            (this.state.cursor, this.following) = (cursor, None);
            this.follow(ctx);
        })));
    }

    /// What to give the terminal, if anything.
    fn take(&mut self, frame: Frame, ctx: &mut Context<Self>) -> Result<Option<Input>, Error> {
        let bytes = match frame {
            Frame::Close => return Ok(None),
            Frame::Binary(bytes) => bytes,
            Frame::Text(text) => {
                let invalid =
                    |error: serde_json::Error| Error::invalid(format!("not a control frame: {error}"));
                match serde_json::from_str(&text).map_err(invalid)? {
                    AttachControl::Resize(size) => {
                        self.state.size = Some(size);
                        Bytes::new()
                    }
                    AttachControl::Ack(drawn) => {
                        self.state
                            .unacknowledged
                            .iter_mut()
                            .for_each(|sent| *sent = sent.saturating_sub(drawn));
                        self.follow(ctx);
                        return Ok(None);
                    }
                    AttachControl::Repaint {} => {
                        self.following.take().map(|following| ctx.cancel_future(following));
                        self.state.cursor = Cursor::at(Place::Unpainted { with_history: false });
                        self.follow(ctx);
                        return Ok(None);
                    }
                    AttachControl::Close {} => return self.close_block().map(|()| None),
                    AttachControl::Takeover {} => {
                        self.must_write()?;
                        self.state.terminal.tell(Release(self.state.typist))?;
                        return Ok(None);
                    }
                }
            }
        };
        match &self.state.refusal {
            None => {
                Ok(Some(Input { by: self.state.typist, size: self.state.size, bytes, ..Input::default() }))
            }
            Some(_) if bytes.is_empty() => Ok(None),
            Some(refusal) => Err(refusal.clone()),
        }
    }

    fn must_write(&self) -> Result<(), Error> {
        self.state.refusal.clone().map_or(Ok(()), Err)
    }

    fn close_block(&self) -> Result<(), Error> {
        self.must_write()?;
        if self.state.typist != Typist::Person {
            return Err(Error::new(ErrorCode::Forbidden, "an agent closes a block with `block.close`"));
        }
        let block = &self.state.block;
        Ok(block.services.registry.tell(registry::Close(block.id))?)
    }
}

impl Supervised for Viewer {
    const KIND: &'static str = "client";
    /// The edge hands in one frame at a time.
    const MAILBOX: usize = 4;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state, following: None })
    }
}

impl Actor for Viewer {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.follow(ctx);
    }
}

impl Handler<Frame> for Viewer {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, frame: Frame, ctx: &mut Context<Self>) -> Self::Result {
        let typed = self.take(frame, ctx).map(|input| input.map(|input| self.state.terminal.ask(input)));
        let out = self.state.out.clone();
        Box::pin(fut::wrap_future(async move {
            let outcome = async {
                match typed? {
                    Some(typed) => typed.await?,
                    None => Ok(()),
                }
            };
            // The exit has a notice of its own.
            if let Some(error) =
                outcome.await.err().filter(|error: &Error| error.code != ErrorCode::AlreadyExited)
            {
                drop(out.send(json_frame(&AttachNotice::Error(error))).await);
            }
        }))
    }
}
