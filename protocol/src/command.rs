//! Every operation, once: its parameters, its WebSocket method and its result.
//!
//! HTTP, WebSocket and the CLI only translate to these. Wherever a command has a `blockid`, it may be
//! an id, a unique prefix of one, or a name.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    ActorInfo, Block, Call, CallList, MessageState, Meta, Name, Priority, Receipt, RequestId, Screen,
    ServerStatus, SignInLink, TermSize, Tier, TranscriptPage, Until,
};

pub trait Command: Serialize + DeserializeOwned + 'static {
    const METHOD: &str;
    type Output: Serialize + DeserializeOwned;
}

/// The result of a command that has nothing to report.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[ts(type = "Record<string, never>")]
pub struct Done {}

/// Defines the commands, and `for_each_command!`, which hands their names to another macro.
macro_rules! commands {
    ($($(#[$doc:meta])* $method:literal => $name:ident { $($fields:tt)* } -> $output:ty;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, Serialize, Deserialize, TS)]
            #[serde(deny_unknown_fields)]
            #[ts(optional_fields)]
            pub struct $name { $($fields)* }

            impl Command for $name {
                const METHOD: &str = $method;
                type Output = $output;
            }
        )*

        #[macro_export]
        macro_rules! for_each_command {
            ($callback:ident) => { $callback! { $($name),* } };
        }
    };
}

commands! {
    /// Opens a terminal or an agent.
    "block.open" => OpenBlock {
        pub name: Option<Name>,
        #[ts(type = "Record<string, unknown>")]
        pub meta: Meta,
        pub termsize: Option<TermSize>,
        /// The caller's environment. Without it the block gets the login shell's. It is never returned.
        pub env: Option<BTreeMap<String, String>>,
    } -> Block;

    /// Oldest first.
    "block.list" => ListBlocks {} -> Vec<Block>;

    "block.get" => GetBlock { pub blockid: String } -> Block;

    /// Renames a block or merges into its meta, where null removes a key. Meta applies at the next start.
    "block.update" => UpdateBlock {
        pub blockid: String,
        pub name: Option<Name>,
        #[ts(optional, type = "Record<string, unknown>")]
        pub meta: Option<Meta>,
    } -> Block;

    /// Answers once the block's processes are gone.
    "block.close" => CloseBlock { pub blockid: String } -> Done;

    "block.wait" => WaitBlock { pub blockid: String, pub until: Until } -> Block;

    /// A terminal's screen, or its last `lines` lines with history, or an agent's transcript.
    "block.screen" => ReadScreen { pub blockid: String, pub lines: Option<usize> } -> Screen;

    /// The newest entries, or those above `before`.
    "block.transcript" => ReadTranscript {
        pub blockid: String,
        pub before: Option<u64>,
        pub limit: Option<usize>,
    } -> TranscriptPage;

    /// Ends an agent's turn, or sends Ctrl-C to a terminal.
    "block.interrupt" => InterruptBlock { pub blockid: String } -> Done;

    /// Raw input for a terminal: a new size, then bytes (`inputdata64`) or `text`, then a signal.
    "controllerinput" => SendInput {
        pub blockid: String,
        pub inputdata64: Option<String>,
        pub text: Option<String>,
        pub signame: Option<String>,
        pub termsize: Option<TermSize>,
    } -> Done;

    /// Makes sure that a block's program runs.
    "controllerresync" => ResyncBlock {
        pub blockid: String,
        /// Replace it even if it is running.
        pub forcerestart: Option<bool>,
        /// Run it again if it has exited, which is the default. False makes that `already_exited`.
        pub respawn_if_done: Option<bool>,
    } -> Block;

    /// Stores a message and answers once it is on disk.
    "agent.send" => SendMessage {
        pub address: String,
        pub message: String,
        pub request_id: Option<RequestId>,
        pub priority: Option<Priority>,
        pub tier: Option<Tier>,
        /// Wait for a turn that takes no other message, so that the answer is to this one alone.
        pub own_turn: Option<bool>,
    } -> Receipt;

    /// `agent.send`, addressed by block.
    "agentinput" => AgentInput {
        pub blockid: String,
        pub message: String,
        pub request_id: Option<RequestId>,
    } -> Receipt;

    /// With `wait`, answers once the message has reached that state or can go no further.
    "message.get" => GetMessage { pub request_id: RequestId, pub wait: Option<MessageState> } -> Receipt;

    "notify.attention" => ListCalls {} -> CallList;

    /// Puts a question to the person.
    "attention.open" => OpenCall { pub text: String, pub options: Option<Vec<String>> } -> Call;

    /// With `wait`, answers once the call has ended.
    "attention.get" => GetCall { pub key: String, pub wait: Option<bool> } -> Call;

    /// The first answer wins. `key` may be a unique prefix.
    "attention.answer" => AnswerCall { pub key: String, pub answer: String } -> Call;

    "admin.actors" => ListActors {} -> ActorInfo;

    /// Answers once the actor runs again.
    "admin.restart" => RestartActor { pub address: String } -> ActorInfo;

    /// A fault drill: a real panic inside the actor's handler. Answers once the panic is counted.
    "admin.crash" => CrashActor { pub address: String } -> ActorInfo;

    "admin.signin" => CreateSignInLink {} -> SignInLink;

    "server.status" => GetServer {} -> ServerStatus;

    /// Replaces the server with the binary now at its path. Blocks keep running.
    "server.restart" => RestartServer {} -> Done;

    /// Stops every block, and then the server.
    "server.stop" => StopServer {} -> Done;
}

/// The body of `POST /api/v1/signin`, the one request that needs no token.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub code: String,
}
