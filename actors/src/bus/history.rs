//! The recent events, each encoded once for all who read it.

use std::collections::VecDeque;
use std::sync::Arc;

use troupe_protocol::{Event, EventFrame};

/// How much is kept for replay: some 20,000 ordinary events.
const KEPT_BYTES: usize = 8 << 20;

/// Events in one read.
const BATCH: usize = 512;

pub struct Published {
    pub seq: u64,
    pub name: &'static str,
    pub scopes: Vec<String>,
    /// The whole frame.
    pub json: String,
}

impl Published {
    fn new(seq: u64, event: Event) -> Arc<Self> {
        let frame = EventFrame { seq, scopes: event.scopes(), event };
        let json = serde_json::to_string(&frame).expect("events have only string keys");
        Arc::new(Self { seq, name: frame.event.name(), scopes: frame.scopes, json })
    }
}

pub(super) struct History {
    events: VecDeque<Arc<Published>>,
    bytes: usize,
    newest: u64,
}

impl History {
    pub fn new(epoch: u64) -> Self {
        Self { events: VecDeque::new(), bytes: 0, newest: epoch }
    }

    pub fn newest(&self) -> u64 {
        self.newest
    }

    pub fn push(&mut self, event: Event) {
        let event = Published::new(self.newest + 1, event);
        while self.bytes + event.json.len() > KEPT_BYTES
            && let Some(oldest) = self.events.pop_front()
        {
            self.bytes -= oldest.json.len();
        }
        self.newest = event.seq;
        self.bytes += event.json.len();
        self.events.push_back(event);
    }

    /// The events that follow `seq`, or a gap if they are not all here. A gap has the number of the
    /// event before the oldest one kept, so that reading on from it gives everything there is.
    pub fn after(&self, seq: u64) -> Vec<Arc<Published>> {
        let before_oldest = self.newest - self.events.len() as u64;
        if !(before_oldest..=self.newest).contains(&seq) {
            let reason =
                format!("the events after {seq} are not kept: too many followed, or the server restarted");
            return vec![Published::new(before_oldest, Event::Gap { reason })];
        }
        self.events.range((seq - before_oldest) as usize..).take(BATCH).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use troupe_protocol::BlockId;

    use super::*;

    fn delta(bytes: usize) -> Event {
        Event::TranscriptDelta { blockid: BlockId::random(), text: "x".repeat(bytes), number: 1 }
    }

    fn read(history: &History, seq: u64) -> Vec<(u64, &str)> {
        history.after(seq).iter().map(|event| (event.seq, event.name)).collect()
    }

    #[test]
    fn a_cursor_reads_on_from_where_it_was() {
        let mut history = History::new(100);
        (0..3).for_each(|_| history.push(delta(1)));
        assert_eq!(read(&history, 101), [(102, "transcript.delta"), (103, "transcript.delta")]);
        assert_eq!(read(&history, 103), []);
    }

    #[test]
    fn a_cursor_from_elsewhere_or_long_ago_gets_a_gap_and_then_the_rest() {
        let mut history = History::new(100);
        (0..3).for_each(|_| history.push(delta(KEPT_BYTES * 2 / 3)));
        for lost in [0, 101, 104] {
            assert_eq!(read(&history, lost), [(102, "gap")]);
        }
        assert_eq!(read(&history, 102), [(103, "transcript.delta")]);
    }
}
