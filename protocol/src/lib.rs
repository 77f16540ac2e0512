//! Every type that crosses a troupe socket: ids, addresses, commands, events and errors.
//!
//! This crate does no I/O. `web/src/protocol.ts` and `docs/openapi.json` are generated from it.

/// Displays an enum's variants by their wire names.
macro_rules! shown_as_on_the_wire {
    ($name:ident) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    };
}

mod address;
mod admin;
mod attention;
mod audit;
mod block;
pub mod command;
mod error;
mod event;
mod fleet;
mod id;
mod identity;
pub mod keeper;
mod keys;
pub mod limits;
mod mcp;
mod message;
pub mod meta;
mod routes;
mod socket;
mod tab;
pub mod text;
mod transcript;
pub mod transcript_text;
mod tui;
mod usage;

pub use address::Address;
pub use admin::{
    ActorInfo, ActorState, Browser, ProviderInfo, ServerFile, ServerStatus, SignInLink, SignedIn,
};
pub use attention::{Call, CallKind, CallList, CallOption, Outcome};
pub use audit::{AuditKind, AuditRow};
pub use block::{
    Block, BlockState, BlockStats, Closed, ClosedBlock, ControllerStatus, Diff, Picture, Place, ProcStatus,
    Screen, StopOutcome, TermSize, TrackedBlocks, Until, Waited,
};
pub use error::{Candidate, Error, ErrorBody, ErrorCode};
pub use event::{Event, EventFrame, Subscription};
pub use fleet::{Fleet, FleetNode};
pub use id::{BlockId, CallKey, Name, RequestId, TabId};
pub use identity::{Addressee, Registered, Widget};
pub use keys::Key;
pub use mcp::{McpServer, McpTransport};
pub use message::{
    Broadcasted, Collected, Inbox, MessageState, ON_ITS_WAY, Pending, Priority, Receipt, Sender, Supervision,
    Tier, Trust,
};
pub use meta::{Controller, Meta, Policy};
pub use socket::{
    AttachControl, AttachNotice, Response, SUBPROTOCOL, TAKE_OVER, TOKEN_SUBPROTOCOL_PREFIX, Window,
    control_key_at,
};
pub use tab::{Layout, Share, Tab};
pub use transcript::{
    Entry, EntryBody, Install, InstallState, PlanStep, TranscriptPage, TurnResult, TurnStatus,
};
pub use tui::{Evidence, Explanation, Hook};
pub use usage::Usage;
