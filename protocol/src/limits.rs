//! The limits that a client can run into. `docs/limits.md` lists them for users.

/// A message is delivered whole up to this size and refused above it.
pub const MESSAGE_BYTES: usize = 1 << 20;

/// One unbroken text from an agent that sends it in pieces.
pub const ANSWER_BYTES: usize = 4 << 20;

/// What `block.diff` returns.
pub const DIFF_BYTES: usize = 16 << 20;

/// A request body or WebSocket frame: a full message in which JSON escapes every byte, and its envelope.
pub const REQUEST_BYTES: usize = 7 << 20;

/// Unfinished messages for one target. An agent works through a few a minute.
pub const PENDING_MESSAGES_PER_TARGET: usize = 1_000;

/// The bodies of all unfinished messages, which stay in memory.
pub const PENDING_MESSAGE_BYTES: usize = 256 << 20;

/// One agent's share of each of those two is this fraction, so that it cannot shut the others out.
pub const SENDER_SHARE: usize = 4;

/// Messages, and seconds of waiting, in one collection from an inbox.
pub const INBOX_MESSAGES: usize = 100;
pub const INBOX_WAIT_SECONDS: u64 = 300;

/// Nudges in a row to one agent.
pub const NUDGES: u32 = 5;

/// Rows that the audit log keeps, and that one listing gives.
pub const AUDIT_ROWS: u64 = 100_000;
pub const AUDIT_PAGE: usize = 10_000;

/// A pasted image, within what models take; those that a block keeps; those sent along with one message.
pub const IMAGE_BYTES: usize = 3 << 20;
pub const IMAGES_PER_BLOCK: usize = 1_000;
pub const IMAGES_PER_MESSAGE: usize = 4;

/// Signed-in browsers, and unused links.
pub const BROWSERS: usize = 1_000;

/// Ended messages that are kept. A retry of an older one is a new message.
pub const ENDED_MESSAGES: u64 = 100_000;

/// Ended calls to action that are kept.
pub const ENDED_CALLS: u64 = 10_000;

/// Ended messages in one listing.
pub const RECENT_MESSAGES: usize = 1_000;

pub const WIDGETS: usize = 200;

/// Open blocks. Linux allows 4,096 PTYs for the whole machine by default.
pub const BLOCKS: usize = 2_000;

/// Closed blocks whose text is kept; a terminal's lines in that, and the bytes of any.
pub const CLOSED_BLOCKS: usize = 500;
pub const CLOSED_LINES: usize = 10_000;
pub const CLOSED_BYTES: usize = 2 << 20;

/// Tabs, and how deeply a layout nests.
pub const TABS: usize = 1_000;
pub const LAYOUT_DEPTH: usize = 16;

/// Numbered inputs that wait for an earlier one.
pub const EARLY_INPUTS: usize = 256;

/// A pattern to wait for, as it is written.
pub const PATTERN_BYTES: usize = 4 << 10;

/// A block's meta as JSON. It is sent with every listing.
pub const META_BYTES: usize = 256 << 10;

/// Open calls to action.
pub const OPEN_CALLS: usize = 1_000;

/// The part of a call's text that fits a notification. The rest is in its detail.
pub const CALL_TEXT_CHARS: usize = 200;

/// The options of one call.
pub const CALL_OPTIONS: usize = 32;

/// Input that waits for a terminal's program to read it.
pub const TERMINAL_INPUT_BYTES: usize = 8 << 20;

/// Rows or columns of a terminal.
pub const TERMINAL_AXIS: u16 = 1_000;

/// Lines in one read of a terminal.
pub const SCREEN_LINES: usize = 50_000;

/// Entries in one page of a transcript.
pub const TRANSCRIPT_PAGE: usize = 1_000;

/// Open WebSockets.
pub const CLIENTS: usize = 4_096;

/// Requests in flight on one WebSocket.
pub const REQUESTS_PER_CLIENT: usize = 256;

/// Subscriptions on one WebSocket, and scopes in one subscription.
pub const SUBSCRIPTIONS: usize = 4_096;

/// The names and scopes of all of those.
pub const SUBSCRIPTION_BYTES: usize = 2 << 20;
