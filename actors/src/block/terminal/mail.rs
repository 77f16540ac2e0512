//! Messages to a terminal. One is typed only into a program that is there to read it: never at a
//! shell's prompt, into a draft, or where a shell would get what is left over.

use std::time::{Duration, Instant};

use actix::prelude::*;
use troupe_protocol::text::printable;

use super::Terminal;
use super::foreground::{Foreground, Program};
use crate::block::CheckMail;
use crate::kernel::crash;
use crate::messaging::envelope::render;
use crate::messaging::{Fetch, Holding, Letter, Progress, Report};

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
    is_waiting: bool,
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Type,
    Hold(&'static str),
    Fail(&'static str),
}

/// `takes_pastes`: it has asked for pasted text to be marked, and is no full-screen program.
fn judge(foreground: Option<Foreground>, has_draft: bool, takes_pastes: bool, text: &str) -> Verdict {
    let Program { line_mode, echoes, is_reading, has_shell_behind } = match foreground {
        None => return Verdict::Hold("its program is not running"),
        Some(Foreground::Prompt { .. } | Foreground::Shell) => {
            return Verdict::Hold("a shell is in its foreground");
        }
        Some(Foreground::Relay) => return Verdict::Hold("its foreground program may be showing a shell"),
        Some(Foreground::Agent) => return Verdict::Hold("an agent's own interface is in its foreground"),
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
        Verdict::Fail("it has several lines, and the shell would get any that the program left unread")
    } else if text.lines().any(|line| line.len() > LINE_MODE_BYTES) {
        Verdict::Fail("a line is over 4,095 bytes, which the terminal would cut for this program")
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
        let fetched = block.services.messaging.insist(Fetch { block: block.id, after: 0, most: 1 });
        Box::pin(fetched.into_actor(self).map(|letters, this, ctx| {
            if !this.postman.is_reporting {
                this.postman.next = letters.unwrap_or_default().pop();
                this.deliver_mail(ctx);
            }
        }))
    }

    /// Records that the message is about to be typed, looks again, types it, and records that.
    pub(super) fn deliver_mail(&mut self, ctx: &mut Context<Self>) {
        let Some((letter, _)) = self.next_to_type(ctx) else { return };
        self.report(letter, Progress::Typing, ctx, |this, ctx| {
            let Some((letter, text)) = this.next_to_type(ctx) else { return };
            let is_paste = this.pane.bracketed_paste().unwrap_or(false);
            let keys = if is_paste { format!("\x1b[200~{text}\x1b[201~\r") } else { format!("{text}\r") };
            let typed = this.type_bytes(keys.as_bytes(), ctx);
            this.finish(
                letter,
                typed.map_or_else(|error| Progress::Failed(error.message), |()| Progress::Typed),
                ctx,
            );
        });
    }

    /// The next message and its text, if it may be typed now. Otherwise it is held or failed.
    fn next_to_type(&mut self, ctx: &mut Context<Self>) -> Option<(Letter, String)> {
        let letter = self
            .postman
            .next
            .clone()
            .filter(|_| !self.postman.is_reporting && self.state.ending.is_none())?;
        let text = printable(&render(&letter, letter.header.attempted));
        let foreground = self.foreground();
        let is_raw = matches!(foreground, Some(Foreground::Program(Program { line_mode: false, .. })));
        let takes_pastes = is_raw
            && self.pane.bracketed_paste().unwrap_or(false)
            && !self.pane.is_alternate().unwrap_or(true);
        let is_leased = self.state.lease.agent_holds_for(Instant::now()).is_some();
        match if is_leased {
            Verdict::Hold("an agent is typing there")
        } else {
            judge(foreground, self.state.has_draft, takes_pastes, &text)
        } {
            Verdict::Type => return Some((letter, text)),
            Verdict::Fail(reason) => self.finish(letter, Progress::Failed(reason.to_owned()), ctx),
            Verdict::Hold(reason) => {
                let block = &self.state.block;
                drop(block.services.messaging.tell(Holding(block.id, Some(reason.to_owned()))));
                if foreground.is_some() && !std::mem::replace(&mut self.postman.is_waiting, true) {
                    ctx.run_later(LOOK_AGAIN, |this, ctx| {
                        this.postman.is_waiting = false;
                        this.deliver_mail(ctx);
                    });
                }
            }
        }
        None
    }

    fn finish(&mut self, letter: Letter, progress: Progress, ctx: &mut Context<Self>) {
        self.postman.next = None;
        self.report(letter, progress, ctx, Self::fetch_mail);
    }

    fn report(
        &mut self,
        letter: Letter,
        progress: Progress,
        ctx: &mut Context<Self>,
        then: fn(&mut Self, &mut Context<Self>),
    ) {
        self.postman.is_reporting = true;
        let block = &self.state.block;
        drop(block.services.messaging.tell(Holding(block.id, None)));
        let reported = block.services.messaging.insist(Report(letter.id().clone(), progress));
        ctx.spawn(reported.into_actor(self).map(move |reported, this, ctx| {
            reported.unwrap_or_else(|error| Err(error.into())).unwrap_or_else(|error| crash(error));
            this.postman.is_reporting = false;
            then(this, ctx);
        }));
    }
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
