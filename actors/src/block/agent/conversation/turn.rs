//! One turn: what it says and uses, cutting it short, and its result.

use serde::{Deserialize, Serialize};
use troupe_protocol::{BlockState, EntryBody, Sender, TurnResult, TurnStatus, Usage};
use uuid::Uuid;

use super::super::driver::{self, Decision, Dialect};
use super::budget::Estimate;
use super::{Conversation, Effect, Shown, errors};
use crate::messaging::Progress;

/// How much of a turn's whole text is kept for its result. The transcript has the rest.
const OUTPUT_BYTES: usize = 256 << 10;

/// More in one turn is a runaway log.
const STDERR_BYTES: usize = 32 << 20;

/// Why we end a turn or a process, and since when.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Cut {
    pub status: TurnStatus,
    pub why: String,
    pub at_ms: u64,
}

/// It lasts from when a message is handed over, so a slow start counts, and can be interrupted.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turn {
    pub began_ms: u64,
    /// The process has said that it has begun.
    pub has_begun: bool,
    /// When it did. By then it has started its own helpers, such as MCP servers.
    has_begun_ms: Option<u64>,
    /// Who sent the first message that it accepted.
    by: Option<Sender>,
    output: String,
    /// The last text that was not blank, with any that came straight before it.
    last_words: String,
    is_after_tool: bool,
    pub open_tools: usize,
    pub usage: Usage,
    pub unreported: Estimate,
    /// Errors on stderr, which may explain a turn that only seems to succeed.
    suspicions: Vec<String>,
    stderr_bytes: usize,
    /// A state other than `working`, and its reason.
    pub trouble: Option<(BlockState, String)>,
    pub cut: Option<Cut>,
}

impl Conversation {
    pub(super) fn begin_turn(&mut self) {
        self.turn.get_or_insert_with(|| Turn { began_ms: self.now_ms, ..Turn::default() });
    }

    pub(super) fn turn_began(&mut self) {
        self.begin_turn();
        self.was_interrupted = false;
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.has_begun) else { return };
        (turn.has_begun, turn.has_begun_ms) = (true, Some(self.now_ms));
        // An interrupt that came before the turn had nothing to end.
        if turn.cut.is_some() {
            self.drive(|driver, out| driver.interrupt(out));
        }
    }

    pub(super) fn accept(&mut self, id: Uuid) {
        let is_first = !self.in_flight.iter().any(|message| message.accepted);
        let Some(message) = self.in_flight.iter_mut().find(|message| message.id == id && !message.accepted)
        else {
            return;
        };
        message.accepted = true;
        self.outbox.push_back(Effect::Report(message.request_id.clone(), Progress::Accepted));
        self.turn.iter_mut().filter(|_| is_first).for_each(|turn| turn.by = Some(message.from.clone()));
    }

    /// The process has thrown away a message that was waiting in its own queue.
    pub(super) fn dropped(&mut self, id: Uuid) {
        let why = "the agent dropped it before its turn began";
        if self.in_flight.iter().all(|message| message.id != id || message.accepted) {
            return;
        }
        if self.in_flight.len() == 1 && self.turn.as_ref().is_some_and(|turn| !turn.has_begun) {
            self.end_turn(&[id], TurnStatus::Aborted, Some(why.to_owned()));
        } else {
            let dropped = self.in_flight.extract_if(.., |message| message.id == id);
            self.outbox.extend(
                dropped.map(|message| Effect::Report(message.request_id, Progress::Failed(why.to_owned()))),
            );
        }
    }

    pub(super) fn made_progress(&mut self) {
        self.active_ms = self.now_ms;
        self.turn.iter_mut().for_each(|turn| turn.trouble = None);
    }

    pub(super) fn retrying(&mut self, why: &str) {
        let reason = format!(
            "the model's provider refuses, and the agent is retrying: {}",
            errors::in_plain_words(why, &self.rules)
        );
        self.turn.iter_mut().for_each(|turn| turn.trouble = Some((BlockState::Limited, reason.clone())));
    }

    pub(super) fn record(&mut self, entry: EntryBody) {
        if !matches!(entry, EntryBody::System { .. }) {
            self.made_progress();
        }
        if let (EntryBody::ToolCall { .. }, Some(process)) = (&entry, &mut self.process) {
            process
                .first_tool_ms
                .get_or_insert(self.turn.as_ref().and_then(|turn| turn.has_begun_ms).unwrap_or(self.now_ms));
        }
        self.estimate(&entry);
        match (&entry, &mut self.turn) {
            (EntryBody::Text { text } | EntryBody::Thinking { text }, _) if text.trim().is_empty() => return,
            (EntryBody::Text { text }, Some(turn)) => turn.say(text),
            (EntryBody::ToolCall { .. }, Some(turn)) => {
                (turn.is_after_tool, turn.open_tools) = (true, turn.open_tools + 1)
            }
            (EntryBody::ToolResult { .. }, Some(turn)) => turn.open_tools = turn.open_tools.saturating_sub(1),
            _ => {}
        }
        self.shown.push(Shown::Entry(entry));
    }

    /// Returns whether this line of a log tells of a retry, which the state then shows.
    pub fn notice_retry(&mut self, line: &str) -> bool {
        errors::is_retry(line, &self.rules).then(|| self.retrying(&errors::gist(line))).is_some()
    }

    pub fn read_stderr(&mut self, text: &str) {
        let Some(turn) = &mut self.turn else { return };
        turn.stderr_bytes += text.len();
        if turn.stderr_bytes > STDERR_BYTES {
            return self.dismiss(
                TurnStatus::Failed,
                &format!("the agent wrote over {} MiB to stderr in one turn", STDERR_BYTES >> 20),
            );
        }
        for line in text.lines() {
            let is_suspect = !self.notice_retry(line) && errors::is_suspect(line);
            if let Some(turn) = self.turn.as_mut().filter(|_| is_suspect) {
                errors::keep(&mut turn.suspicions, line);
            }
        }
    }

    /// Ends the turn, and any request for permission in it. If the process does not react, it is ended.
    pub fn cut(&mut self, status: TurnStatus, why: &str) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.cut.is_none()) else { return };
        turn.cut = Some(Cut { status, why: why.to_owned(), at_ms: self.now_ms });
        let open: Vec<_> = self.asks.iter().map(|open| open.ask.clone()).collect();
        self.withdraw(|_| true);
        let can_interrupt = self.drive(|driver, out| {
            let can_interrupt = driver.interrupt(out);
            open.iter().for_each(|ask| driver.answer(ask, Decision::Cancel, out));
            can_interrupt
        });
        if can_interrupt == Some(false) {
            self.dismiss(status, why);
        }
    }

    /// The process says that the turn is over.
    pub(super) fn turn_ended(&mut self, messages: &[Uuid], mut status: TurnStatus, mut text: Option<String>) {
        self.begin_turn();
        let turn = self.turn.as_ref().filter(|_| status == TurnStatus::Completed);
        if let Some(error) = turn.and_then(|turn| {
            errors::behind_success(
                text.as_ref().unwrap_or(&turn.output),
                turn.is_after_tool,
                &turn.suspicions,
            )
        }) {
            (status, text) = (TurnStatus::Failed, Some(error));
        }
        // Claude keeps to its budget by itself, and calls even a finished answer a failure if it went over.
        if status == TurnStatus::Failed
            && self.is_over_budget()
            && self.turn.as_ref().is_some_and(Turn::has_answered)
            && text.as_ref().is_some_and(|error| error.contains("budget"))
        {
            (status, text) = (TurnStatus::Completed, None);
        }
        let left_a_tool = self.turn.as_ref().is_some_and(|turn| turn.cut.is_some() && turn.open_tools > 0);
        if left_a_tool && self.process.as_ref().is_some_and(|process| process.dialect == Dialect::AppServer) {
            // Codex would let the command run on.
            self.dismiss(TurnStatus::Aborted, "the turn was interrupted");
        }
        if status == TurnStatus::Completed {
            self.finished_after_all();
        }
        if status == TurnStatus::Failed {
            self.blame_budget();
            self.note_limit(text.as_deref().unwrap_or_default());
            text = text.map(|error| errors::in_plain_words(&error, &self.rules));
        } else {
            self.limit = Default::default();
        }
        self.end_turn(messages, status, text);
    }

    pub(super) fn end_turn(&mut self, messages: &[Uuid], status: TurnStatus, text: Option<String>) {
        self.spend_unreported(status);
        let Some(turn) = self.turn.take() else { return };
        self.withdraw(|_| true);
        let (status, text) = match turn.cut.filter(|_| status != TurnStatus::Completed) {
            Some(cut) => (cut.status, Some(cut.why)),
            None => (status, text),
        };
        let (answer, error) = match status {
            TurnStatus::Completed => (text.unwrap_or(turn.last_words), None),
            TurnStatus::Failed => {
                (turn.last_words, Some(text.unwrap_or_else(|| "the turn failed".to_owned())))
            }
            _ => (turn.last_words, Some(text.unwrap_or_else(|| "the turn was interrupted".to_owned()))),
        };
        let progress = error.as_ref().map_or_else(
            || Progress::Answered(answer.clone()),
            |error| Progress::Failed(error.strip_prefix("[troupe] ").unwrap_or(error).to_owned()),
        );
        let ended: Vec<_> = self
            .in_flight
            .extract_if(.., |message| message.accepted || messages.contains(&message.id))
            .collect();
        self.outbox
            .extend(ended.iter().map(|message| Effect::Report(message.request_id.clone(), progress.clone())));
        let (session_id, resume_rejected) = self.resume.turn_ended(error.is_none());
        if turn.usage != Usage::default() {
            self.shown.push(Shown::Entry(EntryBody::Usage(turn.usage)));
        }
        self.shown.push(Shown::Entry(EntryBody::Result(Box::new(TurnResult {
            status,
            is_error: error.is_some(),
            subtype: if error.is_some() { "error_during_execution" } else { "success" }.to_owned(),
            text: answer,
            output: driver::truncated(turn.output),
            error,
            duration_ms: self.now_ms.saturating_sub(turn.began_ms),
            session_id,
            resume_rejected,
            usage: turn.usage,
            began_by: turn.by.or_else(|| ended.first().map(|message| message.from.clone())),
            request_ids: ended.into_iter().map(|message| message.request_id).collect(),
        }))));
        self.active_ms = self.now_ms;
        if !self.in_flight.is_empty() {
            self.begin_turn();
        }
        self.check_budget();
    }
}

impl Turn {
    fn say(&mut self, text: &str) {
        let add = |all: &mut String| all.extend([if all.is_empty() { "" } else { "\n\n" }, text]);
        if self.output.len() <= OUTPUT_BYTES {
            add(&mut self.output);
        }
        // Only the last of a long run of separate texts is the answer.
        if std::mem::take(&mut self.is_after_tool) || self.last_words.len() > OUTPUT_BYTES {
            self.last_words.clear();
        }
        add(&mut self.last_words);
    }

    /// The last that it did was to speak, so it may be about to end.
    pub fn has_answered(&self) -> bool {
        !self.last_words.is_empty() && !self.is_after_tool && self.open_tools == 0
    }

    /// Nothing that we know of explains a silence.
    pub fn should_be_talking(&self) -> bool {
        self.open_tools == 0 && self.trouble.is_none()
    }
}
