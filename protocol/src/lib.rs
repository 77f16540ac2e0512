//! Every type that crosses a troupe socket: ids, addresses, commands, events and errors.
//!
//! This crate does no I/O. The TypeScript in `web/src/protocol.ts` is generated from it.

mod address;
mod admin;
mod attention;
mod block;
pub mod command;
mod error;
mod event;
mod id;
pub mod keeper;
mod keys;
pub mod limits;
mod mcp;
mod message;
pub mod meta;
mod socket;
mod tab;
pub mod text;
mod transcript;
pub mod transcript_text;
mod usage;

pub use address::Address;
pub use admin::{ActorInfo, ActorState, ServerFile, ServerStatus, SignInLink, SignedIn};
pub use attention::{Call, CallKind, CallList, CallOption, Outcome};
pub use block::{
    Block, BlockState, BlockStats, Closed, ControllerStatus, Diff, ProcStatus, Screen, StopOutcome, TermSize,
    TrackedBlocks, Until, Waited,
};
pub use error::{Candidate, Error, ErrorBody, ErrorCode};
pub use event::{Event, EventFrame, Subscription};
pub use id::{BlockId, CallKey, Name, RequestId, TabId};
pub use keys::Key;
pub use mcp::{McpServer, McpTransport};
pub use message::{MessageState, ON_ITS_WAY, Priority, Receipt, Sender, Tier};
pub use meta::{Controller, Meta, Policy};
pub use socket::{AttachControl, AttachNotice, Response, SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX};
pub use tab::{Layout, Share, Tab};
pub use transcript::{Entry, EntryBody, PlanStep, TranscriptPage, TurnResult, TurnStatus};
pub use usage::Usage;
