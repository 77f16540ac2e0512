//! Messages to a terminal. One is typed only into a program that is there to read it: never at a
//! shell's prompt, into a draft, or where a shell would get what is left over. For an
//! agent's own interface, [`super::tui`] says when, and sees it through.

use std::borrow::Cow;
use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::text::sanitised;
use troupe_protocol::{BlockState, MessageState, RequestId, Sender};

use super::foreground::{Foreground, Program};
use super::{RESTARTED, Terminal};
use crate::block::CheckMail;
use crate::block::core::Life;
use crate::kernel::crash;
use crate::messaging::envelope::render;
use crate::messaging::{Fetch, Holding, Letter, Progress, Report};
use crate::now_ms;

/// A program can begin to read without printing anything, so a held message looks again this often.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

/// Linux cuts a line at this length while a terminal is in line mode.
const LINE_MODE_BYTES: usize = 4_095;

#[derive(Default)]
pub(super) struct Postman {
    /// The oldest unfinished message.
    next: Option<Letter>,
    /// A report is on its way to the disk.
    is_reporting: bool,
    /// A look after [`LOOK_AGAIN`] is already due.
    has_timer: bool,
    /// What messaging was last told.
    hold: Option<&'static str>,
    /// The message for which the agent was last started.
    started_for: Option<RequestId>,
}

impl Postman {
    pub fn has_mail(&self) -> bool {
        self.next.is_some() || self.is_reporting
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Type,
    Hold(&'static str),
    Fail(Cow<'static, str>),
}

/// `takes_pastes`: it has asked for pasted text to be marked, and is no full-screen program.
fn judge(foreground: Option<Foreground>, has_draft: bool, takes_pastes: bool, text: &str) -> Verdict {
    let Program { line_mode, echoes, is_reading, has_shell_behind } = match foreground {
        None => return Verdict::Hold("its program is not running"),
        Some(Foreground::Prompt { .. } | Foreground::Shell) => {
            return Verdict::Hold("a shell is in its foreground");
        }
        Some(Foreground::Relay) => return Verdict::Hold("its foreground program may be showing a shell"),
        Some(Foreground::Agent { .. }) => {
            return Verdict::Hold("the agent in its foreground shows no interface that troupe knows");
        }
        Some(Foreground::Program(program)) => program,
    };
    if has_draft {
        Verdict::Hold("someone has typed a line there and not sent it")
    } else if !line_mode && has_shell_behind && !takes_pastes {
        Verdict::Hold("its foreground program would take the text for keys")
    } else if !line_mode {
        Verdict::Type
    } else if !echoes {
        Verdict::Hold("its program may be asking for a password")
    } else if has_shell_behind && !is_reading {
        Verdict::Hold("its foreground program is not reading, and the shell would get the text")
    } else if has_shell_behind && text.contains('\n') {
        Verdict::Fail("it has several lines, and the shell would get any that the program left unread".into())
    } else if text.lines().any(|line| line.len() > LINE_MODE_BYTES) {
        Verdict::Fail("a line is over 4,095 bytes, which the terminal would cut for this program".into())
    } else {
        Verdict::Type
    }
}

impl Terminal {
    /// No other mail is handled until the answer is here; messaging never waits on a block.
    pub(super) fn fetch_mail(&mut self, ctx: &mut Context<Self>) {
        ctx.wait(self.fetch());
    }

    fn fetch(&mut self) -> ResponseActFuture<Self, ()> {
        let block = &self.state.block;
        let fetched = block.services.messaging.insist(Fetch { block: block.id, taken: 0, after: 0, most: 1 });
        Box::pin(fetched.into_actor(self).map(|letters, this, ctx| {
            if !this.postman.is_reporting {
                // Messaging may have restarted, and forgotten why they are held.
                (this.postman.next, this.postman.hold) = (letters.unwrap_or_default().pop(), None);
                if this.tui.finding.is_some() { this.observe(ctx) } else { this.deliver_mail(ctx) }
            }
        }))
    }

    /// Records that the message is about to be typed, looks again, types it, and records that.
    pub(super) fn deliver_mail(&mut self, ctx: &mut Context<Self>) {
        if self.postman.is_reporting {
            return;
        } else if let Some((id, ending)) = self.tui.delivery() {
            return self.follow_delivery(id.clone(), ending.cloned(), ctx);
        }
        let Some(letter) = self.postman.next.clone().filter(|_| self.state.ending.is_none()) else { return };
        let verdict = self.verdict_on(&letter);
        if !matches!(verdict, Verdict::Hold(_)) && !self.state.block.claim(&letter) {
            // Messaging says when there is another.
            return self.postman.next = None;
        }
        match verdict {
            Verdict::Type => self.report(letter.id().clone(), Progress::Typing, ctx, |this, ctx| {
                this.type_message(letter, ctx)
            }),
            Verdict::Fail(reason) => {
                self.finish(letter.id().clone(), Progress::Undeliverable(reason.into()), ctx)
            }
            Verdict::Hold(reason) => self.hold(&letter, reason, ctx),
        }
    }

    /// A message is in an agent's interface. The others wait until it has its `ending`.
    fn follow_delivery(&mut self, id: RequestId, ending: Option<Progress>, ctx: &mut Context<Self>) {
        if let Some(letter) = self.postman.next.as_ref().filter(|letter| *letter.id() == id) {
            _ = letter.ticket.take();
        }
        let blocked = self.tui.finding.as_ref().filter(|_| self.running_state == BlockState::Blocked);
        let hold = blocked.and_then(|agent| agent.hold).unwrap_or("the agent is busy with a message");
        self.tell_hold(Some(hold));
        if let Some(progress) = ending {
            self.finish(id, progress, ctx);
        }
    }

    fn type_message(&mut self, letter: Letter, ctx: &mut Context<Self>) {
        // The look must not begin to deliver this message again.
        self.postman.is_reporting = true;
        self.observe(ctx);
        self.postman.is_reporting = false;
        let (id, text) = (letter.id().clone(), text_of(&letter));
        if self.state.ending.is_some() || self.verdict_on(&letter) != Verdict::Type {
            return self.finish(id, Progress::Untyped, ctx);
        } else if self.tui.finding.is_some() {
            return self.paste(id, &text, ctx);
        }
        let is_paste = self.pane.bracketed_paste().unwrap_or(false);
        let keys = if is_paste { format!("\x1b[200~{text}\x1b[201~\r") } else { format!("{text}\r") };
        let typed = self.type_bytes(keys.as_bytes(), ctx);
        self.finish(
            id,
            typed.map_or_else(|error| Progress::Undeliverable(error.message), |()| Progress::Typed),
            ctx,
        );
    }

    fn verdict_on(&mut self, letter: &Letter) -> Verdict {
        let (block, terms, receipt) =
            (self.state.block.clone(), &letter.header.terms, &letter.header.receipt);
        if receipt.state == MessageState::Accepted {
            return Verdict::Fail("troupe was stopped during this turn".into());
        } else if self.tui.finding.is_some()
            && receipt.from == Sender::Operator
            && letter.body.trim_start().starts_with('!')
        {
            return Verdict::Fail("it begins with `!`, which the agent would run as a shell command; begin it otherwise, or use `troupe type`".into());
        } else if let Some(agent) = &self.tui.finding {
            return agent.hold.map_or(Verdict::Type, Verdict::Hold);
        } else if self.is_tui_block() {
            let was_tried = self.pty.is_none()
                && self.preparing.is_none()
                && self.postman.started_for.as_ref() == Some(letter.id());
            if !was_tried {
                return Verdict::Hold("the agent is starting");
            }
            let exited = "the agent exited before it was ready; `troupe read` shows why";
            return Verdict::Fail(self.reason.clone().map_or(exited.into(), Cow::Owned));
        } else if terms.for_agent {
            return Verdict::Hold("it is for an agent, and none is in the terminal's foreground");
        } else if terms.by_agent && !block.hears_from(receipt.from.block()) {
            return Verdict::Hold("the terminal no longer takes messages from agents");
        } else if self.is_leased_to_agent() {
            return Verdict::Hold("an agent is typing there");
        }
        let foreground = self.foreground();
        let is_raw = matches!(foreground, Some(Foreground::Program(Program { line_mode: false, .. })));
        let takes_pastes = is_raw
            && self.pane.bracketed_paste().unwrap_or(false)
            && !self.pane.is_alternate().unwrap_or(true);
        judge(foreground, self.state.has_draft, takes_pastes, &text_of(letter))
    }

    fn hold(&mut self, letter: &Letter, reason: &'static str, ctx: &mut Context<Self>) {
        self.tell_hold(Some(reason));
        if self.pty.is_none()
            && self.is_tui_block()
            && !self.state.is_new
            && self.start_waiters.is_empty()
            && self.preparing.is_none()
        {
            self.postman.started_for = Some(letter.id().clone());
            if self.life() != Life::NotStarted {
                self.note(RESTARTED, ctx);
            }
            self.state.block.update_status(|status| status.state = BlockState::Starting);
            self.start(None, ctx);
        } else if self.pty.is_some()
            && self.tui.finding.is_none()
            && !letter.header.terms.for_agent
            && !std::mem::replace(&mut self.postman.has_timer, true)
        {
            ctx.run_later(LOOK_AGAIN, |this, ctx| {
                this.postman.has_timer = false;
                this.deliver_mail(ctx);
            });
        }
    }

    fn tell_hold(&mut self, hold: Option<&'static str>) {
        if std::mem::replace(&mut self.postman.hold, hold) != hold {
            let block = &self.state.block;
            drop(block.services.messaging.tell(Holding(block.id, hold.map(str::to_owned))));
        }
    }

    fn finish(&mut self, id: RequestId, progress: Progress, ctx: &mut Context<Self>) {
        let ticket =
            self.postman.next.take().map(|letter| letter.ticket).filter(|_| progress == Progress::Untyped);
        self.report(id, progress, ctx, |this, ctx| {
            ticket.into_iter().for_each(|ticket| ticket.give_back());
            this.forget_delivery();
            this.fetch_mail(ctx);
        });
    }

    fn report(
        &mut self,
        id: RequestId,
        progress: Progress,
        ctx: &mut Context<Self>,
        then: impl FnOnce(&mut Self, &mut Context<Self>) + 'static,
    ) {
        self.postman.is_reporting = true;
        self.tell_hold(None);
        let reported = self.state.block.services.messaging.insist(Report(id, progress));
        ctx.spawn(reported.into_actor(self).map(move |reported, this, ctx| {
            reported.unwrap_or_else(|error| Err(error.into())).unwrap_or_else(|error| crash(error));
            this.postman.is_reporting = false;
            then(this, ctx);
        }));
    }
}

/// Not even the person's words may end their own paste.
fn text_of(letter: &Letter) -> String {
    sanitised(&render(letter, letter.header.attempted, now_ms()))
}

impl Handler<CheckMail> for Terminal {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, _: CheckMail, _: &mut Context<Self>) -> Self::Result {
        AtomicResponse::new(self.fetch())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const READER: Program =
        Program { line_mode: true, echoes: true, is_reading: true, has_shell_behind: true };

    fn verdict(program: Program, text: &str) -> Verdict {
        judge(Some(Foreground::Program(program)), false, false, text)
    }

    #[test]
    fn nothing_is_typed_where_a_shell_could_get_it() {
        assert_eq!(verdict(READER, "one line"), Verdict::Type);
        assert!(matches!(verdict(READER, "two\nlines"), Verdict::Fail(_)));
        assert!(matches!(verdict(Program { is_reading: false, ..READER }, "x"), Verdict::Hold(_)));
        for shell in [Foreground::Prompt { is_waiting: true }, Foreground::Shell, Foreground::Relay] {
            assert!(matches!(judge(Some(shell), false, true, "x"), Verdict::Hold(_)));
        }
    }

    #[test]
    fn nothing_is_typed_into_a_draft_or_a_password_prompt_or_cut_short() {
        assert!(matches!(judge(Some(Foreground::Program(READER)), true, true, "x"), Verdict::Hold(_)));
        assert!(matches!(verdict(Program { echoes: false, ..READER }, "x"), Verdict::Hold(_)));
        let long = "x".repeat(LINE_MODE_BYTES + 1);
        assert!(matches!(verdict(READER, &long), Verdict::Fail(_)));
        let raw = Program { line_mode: false, echoes: false, ..READER };
        assert!(matches!(verdict(raw, "q"), Verdict::Hold(_)));
        assert_eq!(judge(Some(Foreground::Program(raw)), false, true, &long), Verdict::Type);
    }
}
