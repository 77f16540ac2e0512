//! `troupe attach` on an agent that has no terminal: a chat, line by line.

use std::io;
use std::sync::mpsc::{SyncSender, sync_channel};

use serde_json::json;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use troupe_protocol::command::{
    AnswerCall, GetBlock, InterruptBlock, ListCalls, ReadTranscript, SendMessage,
};
use troupe_protocol::text::printable;
use troupe_protocol::transcript_text::render;
use troupe_protocol::{
    Address, Block, BlockId, BlockState, Call, Entry, EntryBody, ErrorCode, Event, RequestId,
};
use tungstenite::Message;

use crate::cli::attention::whole_text;
use crate::cli::support::{Client, label, output};
use crate::failure::{Doing, Failure};

/// The entries that are shown at the start.
const RECENT: usize = 50;

/// Past this many, the threads that bring inputs wait.
const QUEUE: usize = 256;

enum Input {
    Line(String),
    Interrupt,
    Connected,
    Event(Box<Event>),
    End(Result<(), Failure>),
}

struct Chat {
    client: Client,
    block: BlockId,
    read_only: bool,
    /// The position of the last entry that was shown.
    shown: Option<u64>,
    /// Text that was shown as it streamed, and whose entry has yet to come.
    streamed: String,
    /// Shown and open. A line answers the first.
    calls: Vec<Call>,
    /// Messages that were typed here, and so are on the screen already.
    sent: Vec<RequestId>,
    /// Why the agent is limited, as it was last shown.
    limit_reason: Option<String>,
}

pub(super) fn run(client: Client, block: &Block, read_only: bool) -> Result<(), Failure> {
    let keys =
        if read_only { "Ctrl-C leaves" } else { "Enter sends, Ctrl-C interrupts a turn, Ctrl-D leaves" };
    output::remark(format_args!("[{}: {keys}]", label(block)));
    let (to_chat, inputs) = sync_channel(QUEUE);
    let (lines, interrupts, listener, block) =
        (to_chat.clone(), to_chat.clone(), client.clone(), block.blockid);
    let mut signals = Signals::new([SIGINT]).doing("watch for Ctrl-C")?;
    std::thread::spawn(move || signals.forever().try_for_each(|_| interrupts.send(Input::Interrupt)));
    std::thread::spawn(move || to_chat.send(Input::End(listen(&listener, block, &to_chat))));
    std::thread::spawn(move || {
        let read =
            io::stdin().lines().try_for_each(|line| line.map(|line| drop(lines.send(Input::Line(line)))));
        lines.send(Input::End(read.doing("read what you typed")))
    });
    let mut chat = Chat {
        client,
        block,
        read_only,
        shown: None,
        streamed: String::new(),
        calls: Vec::new(),
        sent: Vec::new(),
        limit_reason: None,
    };
    for input in inputs {
        let handled = match input {
            Input::End(end) => return end,
            Input::Event(event) if matches!(*event, Event::BlockClosed(_)) => break,
            Input::Event(event) => chat.show(*event),
            Input::Connected => chat.catch_up(),
            Input::Line(line) => chat.say(line),
            Input::Interrupt
                if read_only
                    || !chat.client.insist(&GetBlock { blockid: block.to_string() })?.status.turn_active =>
            {
                return Ok(());
            }
            Input::Interrupt => chat.client.insist(&InterruptBlock { blockid: block.to_string() }).map(drop),
        };
        match handled {
            Err(Failure::Refused(_)) if chat.is_gone() => break,
            Err(Failure::Refused(error)) => output::remark(format_args!("[{error}]")),
            other => other?,
        }
    }
    output::remark("[closed]");
    Ok(())
}

fn listen(client: &Client, block: BlockId, to_chat: &SyncSender<Input>) -> Result<(), Failure> {
    loop {
        let mut socket = client.websocket("/ws")?;
        drop(to_chat.send(Input::Connected));
        let scopes = [Address::of_block(block).to_string()];
        for event in
            ["transcript.entry", "transcript.delta", "userattention", "controllerstatus", "block.closed"]
        {
            let subscribe = json!({"method": "eventsub", "params": {"event": event, "scopes": scopes}});
            drop(socket.send(Message::text(subscribe.to_string())));
        }
        while let Ok(message) = socket.read() {
            let event = serde_json::from_slice::<Event>(&message.into_data()).ok();
            let event = event.filter(|event| event.name() == Event::GAP || event.scopes() == scopes);
            event.into_iter().for_each(|event| drop(to_chat.send(Input::Event(event.into()))));
        }
    }
}

impl Chat {
    /// It may have closed while no event could say so.
    fn is_gone(&self) -> bool {
        let found = self.client.insist(&GetBlock { blockid: self.block.to_string() });
        matches!(found, Err(Failure::Refused(error)) if error.code == ErrorCode::NotFound)
    }

    fn say(&mut self, line: String) -> Result<(), Failure> {
        if self.read_only || line.trim().is_empty() {
            return Ok(());
        } else if let Some(call) = self.calls.first() {
            return self.client.insist(&AnswerCall { key: call.key.to_string(), answer: line }).map(drop);
        }
        let (address, id) = (Address::of_block(self.block).to_string(), RequestId::random());
        self.sent.push(id.clone());
        self.client
            .insist(&SendMessage { address, message: line, request_id: Some(id), ..SendMessage::default() })
            .map(drop)
    }

    fn catch_up(&mut self) -> Result<(), Failure> {
        let (mut missed, mut before) = (Vec::new(), None);
        loop {
            let page = self.client.insist(&ReadTranscript {
                blockid: self.block.to_string(),
                before,
                limit: Some(RECENT),
            })?;
            missed.splice(..0, page.entries);
            before = page.before.filter(|before| self.shown.is_some_and(|shown| *before > shown));
            if before.is_none() {
                break;
            }
        }
        missed.into_iter().try_for_each(|entry| self.show_entry(entry))?;
        let open = self.client.insist(&ListCalls {})?.attention;
        self.calls.retain(|call| open.iter().any(|open| open.key == call.key));
        open.into_iter().try_for_each(|call| self.show(Event::UserAttention(call)))
    }

    fn show(&mut self, event: Event) -> Result<(), Failure> {
        match event {
            Event::Gap { .. } => return self.catch_up(),
            Event::TranscriptEntry { entry, .. } => return self.show_entry(entry),
            Event::TranscriptDelta { text, .. } => {
                self.streamed.push_str(&text);
                return output::raw(printable(&text));
            }
            Event::UserAttention(call) if !call.active => self.calls.retain(|open| open.key != call.key),
            // A line that is typed here shows.
            Event::UserAttention(call) if call.is_secret && call.block_id == Some(self.block) => {
                let key = call.key.short();
                output::remark(format_args!("[{}; answer with `troupe answer {key} -`]", call.text));
            }
            Event::UserAttention(call)
                if call.block_id == Some(self.block)
                    && self.calls.iter().all(|open| open.key != call.key) =>
            {
                let answers: Vec<&str> = call.options.iter().map(|option| &*option.id).collect();
                output::raw(printable(&format!(
                    "\n[{}]\n  | {}\n[your next line answers: {}]\n",
                    call.kind,
                    whole_text(&call),
                    answers.join(", ")
                )))?;
                self.calls.push(call);
            }
            Event::ControllerStatus(status)
                if status.state == BlockState::Limited && status.reason != self.limit_reason =>
            {
                status.reason.iter().for_each(|reason| output::remark(format_args!("[{reason}]")));
                self.limit_reason = status.reason;
            }
            _ => {}
        }
        Ok(())
    }

    fn show_entry(&mut self, entry: Entry) -> Result<(), Failure> {
        if self.shown >= Some(entry.position) {
            return Ok(());
        }
        self.shown = Some(entry.position);
        let text = match &entry.body {
            EntryBody::User { request_id, .. }
                if self.sent.extract_if(.., |id| id == request_id).count() > 0 =>
            {
                return Ok(());
            }
            EntryBody::Text { text } if text.trim() == self.streamed.trim() => String::new(),
            EntryBody::Text { .. } | EntryBody::Result(_) => render(&[entry]),
            _ => return output::raw(render(&[entry])),
        };
        let is_mid_line = std::mem::take(&mut self.streamed).ends_with(|c| c != '\n');
        output::raw(format!("{}{text}", if is_mid_line { "\n" } else { "" }))
    }
}
