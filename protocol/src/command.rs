//! Every operation, once: its parameters, its WebSocket method and its result.
//!
//! HTTP, WebSocket and the CLI only translate to these. Wherever a command has a `blockid`, it may be
//! an id, a unique prefix of one, or a name.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    ActorInfo, Addressee, AuditKind, AuditRow, Block, Broadcasted, Browser, Call, CallKind, CallList, Closed,
    ClosedBlock, Diff, Explanation, Fleet, Hook, Inbox, Key, Layout, MessageState, Meta, Name, Pending,
    Picture, Place, Priority, ProviderInfo, Receipt, Registered, RequestId, Screen, ServerStatus, SignInLink,
    Supervision, Tab, TermSize, Tier, TrackedBlocks, TranscriptPage, Until, Waited, Widget,
};

pub trait Command: Serialize + DeserializeOwned + 'static {
    const METHOD: &str;
    type Output: Serialize + DeserializeOwned;
}

/// The result of a command that has nothing to report.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(type = "Record<string, never>")]
pub struct Done {}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct RuntimeOptions {
    /// The size at which to start a terminal.
    pub termsize: TermSize,
}

/// Defines the commands, and `for_each_command!`, which hands their names to another macro.
macro_rules! commands {
    ($($(#[$doc:meta])* $method:literal => $name:ident { $($fields:tt)* } -> $output:ty;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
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
    #[derive(Default)]
    "block.open" => OpenBlock {
        pub name: Option<Name>,
        #[ts(type = "Record<string, unknown>")]
        pub meta: Meta,
        pub termsize: Option<TermSize>,
        /// The caller's environment. Without it the block gets the calling agent's, or the login shell's. It is never returned.
        pub env: Option<BTreeMap<String, String>>,
        /// A tab's name or id. A new name makes a new tab.
        pub tab: Option<String>,
    } -> Block;

    /// Oldest first. With `stats`, it may take a tenth of a second to measure them.
    #[derive(Default)]
    "block.list" => ListBlocks {
        pub stats: Option<bool>,
        pub tab: Option<String>,
        /// Also the agents of other nodes.
        pub fleet: Option<bool>,
    } -> Vec<Block>;

    "block.get" => GetBlock { pub blockid: String } -> Block;

    /// Renames a block or merges into its meta, where null removes a key. Meta applies at the next start.
    #[derive(Default)]
    "block.update" => UpdateBlock {
        pub blockid: String,
        pub name: Option<Name>,
        #[ts(optional, type = "Record<string, unknown>")]
        pub meta: Option<Meta>,
        /// The tab to move it to; empty for none.
        pub tab: Option<String>,
    } -> Block;

    "block.places" => ListPlaces {} -> Vec<Place>;

    /// Keeps an image with the block, and gives its path. A message shows it with the line `[image: PATH]`.
    "block.image.add" => AddImage { pub blockid: String, pub data64: String } -> String;

    "block.image.get" => ReadImage { pub blockid: String, pub path: String } -> Picture;

    "provider.list" => ListProviders {} -> Vec<ProviderInfo>;

    /// The blocks that have a controller.
    "agent.tracked-blocks" => ListTracked {} -> TrackedBlocks;

    /// An agent's shell drawer, which is opened or started again if need be.
    "block.drawer" => OpenDrawer { pub blockid: String } -> Block;

    /// Ends the lease on a terminal's input: the agent gives it back, or the person takes over.
    "block.release" => ReleaseLease { pub blockid: String } -> Done;

    /// Answers once the block's processes are gone.
    "block.close" => CloseBlock {
        pub blockid: String,
        /// Keep nothing of its text.
        pub forget: Option<bool>,
    } -> Closed;

    /// The closed blocks whose text is still kept, newest first.
    "closed.list" => ListClosed {} -> Vec<ClosedBlock>;

    /// A name means the last block that had it.
    "closed.read" => ReadClosed { pub target: String } -> Screen;

    "closed.forget" => ForgetClosed { pub target: String } -> Done;

    /// Waits for a state, or for a line that matches a regular expression.
    #[derive(Default)]
    "block.wait" => WaitBlock {
        pub blockid: String,
        pub until: Option<Until>,
        #[serde(rename = "match")]
        pub pattern: Option<String>,
    } -> Waited;

    /// A terminal's screen, or its last `lines` lines with history, or an agent's transcript.
    #[derive(Default)]
    "block.screen" => ReadScreen {
        pub blockid: String,
        pub lines: Option<usize>,
        /// Keep a terminal's colours and styles.
        pub ansi: Option<bool>,
    } -> Screen;

    /// The newest entries, or those above `before`.
    "block.transcript" => ReadTranscript {
        pub blockid: String,
        pub before: Option<u64>,
        pub limit: Option<usize>,
    } -> TranscriptPage;

    /// What has changed in an agent's directory or worktree since it was opened.
    "block.diff" => ReadDiff { pub blockid: String } -> Diff;

    "block.explain" => ExplainBlock { pub blockid: String } -> Explanation;

    /// What a hook of the agent in the caller's terminal has to say.
    "block.hook" => ReportHook { pub hook: Hook, pub session: Option<String> } -> Done;

    /// Ends an agent's turn, or sends Ctrl-C to a terminal with no agent in it.
    "block.interrupt" => InterruptBlock { pub blockid: String } -> Done;

    /// Raw input for a terminal: a new size, then `inputdata64`, `text` and `keys`, then a signal.
    #[derive(Default)]
    "controllerinput" => SendInput {
        pub blockid: String,
        pub inputdata64: Option<String>,
        pub text: Option<String>,
        pub keys: Option<Vec<Key>>,
        pub signame: Option<String>,
        pub termsize: Option<TermSize>,
        /// Puts inputs that may overtake each other back in order. One client numbers them, from 0.
        pub seq: Option<u64>,
    } -> Done;

    /// Makes sure that a block's program runs.
    #[derive(Default)]
    "controllerresync" => ResyncBlock {
        pub blockid: String,
        /// Replace it even if it is running.
        pub forcerestart: Option<bool>,
        /// Run it again if it has exited, which is the default. False makes that `already_exited`.
        pub respawn_if_done: Option<bool>,
        pub rtopts: Option<RuntimeOptions>,
    } -> Block;

    "tab.open" => OpenTab { pub name: Option<Name> } -> Tab;

    /// Oldest first.
    "tab.list" => ListTabs {} -> Vec<Tab>;

    "tab.get" => GetTab { pub tab: String } -> Tab;

    /// A new layout must hold all of the tab's blocks. Any other block in it moves to this tab.
    #[derive(Default)]
    "tab.update" => UpdateTab { pub tab: String, pub name: Option<Name>, pub layout: Option<Layout> } -> Tab;

    /// Closes its blocks, under one grace, and then the tab.
    "tab.close" => CloseTab { pub tab: String } -> Vec<Closed>;

    /// Stores a message and answers once it is on disk.
    #[derive(Default)]
    "agent.send" => SendMessage {
        pub address: String,
        pub message: String,
        pub request_id: Option<RequestId>,
        pub priority: Option<Priority>,
        pub tier: Option<Tier>,
        /// Wait for a turn that takes no other message, so that the answer is to this one alone.
        pub own_turn: Option<bool>,
        /// A name for a script that holds the operator's token. A block can give only its own.
        pub source_agent: Option<Name>,
        /// For a message to `attention`: answers to offer, or a link to visit.
        pub options: Option<Vec<String>>,
        pub url: Option<String>,
    } -> Receipt;

    /// `agent.send`, addressed by block.
    "agentinput" => AgentInput {
        pub blockid: String,
        pub message: String,
        pub request_id: Option<RequestId>,
    } -> Receipt;

    /// With `wait`, answers once the message has reached that state or can go no further.
    "message.get" => GetMessage { pub request_id: RequestId, pub wait: Option<MessageState> } -> Receipt;

    /// Sends to every agent that has not exited, or those of a tab, except the sender.
    #[derive(Default)]
    "message.broadcast" => Broadcast {
        pub tab: Option<String>,
        pub message: String,
        /// Each copy's id is this, a colon, and the start of its target's id.
        pub request_id: Option<RequestId>,
        pub priority: Option<Priority>,
        pub tier: Option<Tier>,
    } -> Vec<Broadcasted>;

    /// Answers a message whose sender waits, and gives its receipt. Otherwise sends that sender a new one.
    "message.reply" => ReplyTo {
        pub request_id: RequestId,
        pub message: String,
        /// The `request_id` of the new message.
        pub reply_id: Option<RequestId>,
    } -> Receipt;

    /// The messages that have not ended, oldest first. An agent sees those to it and from it.
    #[derive(Default)]
    "message.list" => ListMessages {
        pub target: Option<String>,
        /// Also those of the last this many deliveries, even if they have ended.
        pub recent: Option<usize>,
    } -> Vec<Pending>;

    /// Only while it is held, or waits for the person.
    "message.cancel" => CancelMessage { pub request_id: RequestId } -> Receipt;

    /// Its sender stops waiting, and is sent the answer as a message. If it has ended, nothing is sent.
    "message.forward" => ForwardAnswer { pub request_id: RequestId } -> Receipt;

    /// The caller's messages, or for the operator an inbox's. Each comes again until it is acknowledged.
    #[derive(Default)]
    "message.collect" => CollectMessages {
        pub target: Option<String>,
        /// Acknowledges the messages up to this `seq`.
        pub after: Option<u64>,
        /// Seconds to wait if there are none.
        pub wait: Option<f64>,
        /// At most this many. 0 only acknowledges.
        pub limit: Option<usize>,
    } -> Inbox;

    /// Gives a block another name and a UID. Without `blockid`, makes an inbox for an outside program.
    "agent.register" => Register { pub name: Name, pub uid: Option<Name>, pub blockid: Option<String> } -> Registered;

    /// With `nonce`, only if that registration is still the current one. An inbox is closed.
    "agent.unregister" => Unregister { pub target: String, pub nonce: Option<u64> } -> Done;

    /// Oldest first.
    "agent.list" => ListAgents {} -> Vec<Addressee>;

    /// A nudge sends a fixed note, and gives its receipt. `reason` goes only to the audit log.
    "supervisor.decide" => Supervise {
        pub target_agent: String,
        pub action: Supervision,
        pub reason: Option<String>,
        pub request_id: Option<RequestId>,
    } -> Option<Receipt>;

    /// Newest first.
    #[derive(Default)]
    "audit.list" => ListAudit {
        /// The name of the source or the target, or the start of the target's id.
        pub agent: Option<String>,
        pub kind: Option<AuditKind>,
        pub request_id: Option<RequestId>,
        pub success: Option<bool>,
        pub since_ms: Option<u64>,
        /// Only rows whose `seq` is lower.
        pub before: Option<u64>,
        pub limit: Option<usize>,
    } -> Vec<AuditRow>;

    /// Null if this server is in none.
    "fleet.get" => GetFleet {} -> Option<Fleet>;

    /// Drops a node that is down, with its agents and the key that it showed.
    "fleet.forget" => ForgetNode { pub node: Name } -> Done;

    "widget.list" => ListWidgets {} -> Vec<Widget>;

    /// Replaces any of that name. An agent proposes one with `attention.open` instead.
    "widget.save" => SaveWidget { pub widget: Widget } -> Done;

    "widget.remove" => RemoveWidget { pub name: Name } -> Done;

    /// Opens a block with the widget's meta.
    "widget.open" => OpenWidget { pub name: Name, pub tab: Option<String> } -> Block;

    "notify.attention" => ListCalls {} -> CallList;

    /// Puts something to the person.
    #[derive(Default)]
    "attention.open" => OpenCall {
        pub text: String,
        /// `browser` if there is a `url`, `widget` if there is a `widget`, and else `question`.
        pub kind: Option<CallKind>,
        /// For a question.
        pub options: Option<Vec<String>>,
        pub url: Option<String>,
        pub widget: Option<Widget>,
        /// Seconds after which it ends unanswered.
        pub timeout: Option<f64>,
        /// Cancel it once nobody waits for it with `attention.get`, as when the asker has died.
        pub while_awaited: Option<bool>,
        /// For a `consent`: it asks for a password.
        pub secret: Option<bool>,
    } -> Call;

    /// With `wait`, answers once the call has ended.
    "attention.get" => GetCall { pub key: String, pub wait: Option<bool> } -> Call;

    /// The first answer wins. `key` may be a unique prefix.
    "attention.answer" => AnswerCall { pub key: String, pub answer: String } -> Call;

    /// For its asker, or the operator.
    "attention.cancel" => CancelCall { pub key: String } -> Call;

    "admin.actors" => ListActors {} -> ActorInfo;

    /// Answers once the actor runs again.
    "admin.restart" => RestartActor { pub address: String } -> ActorInfo;

    /// A fault drill: a real panic inside the actor's handler. Answers once the panic is counted.
    "admin.crash" => CrashActor { pub address: String } -> ActorInfo;

    #[derive(Default)]
    "admin.signin" => CreateSignInLink {
        pub read_only: Option<bool>,
        /// The address by which the browser reaches the server, if not its own.
        pub url: Option<String>,
    } -> SignInLink;

    /// Oldest first.
    "browser.list" => ListBrowsers {} -> Vec<Browser>;

    /// Its token dies, and its sockets are closed. `id` may be a unique prefix.
    "browser.revoke" => RevokeBrowser { pub id: String } -> Done;

    "server.status" => GetServer {} -> ServerStatus;

    /// Replaces the server with the binary now at its path. Blocks keep running.
    "server.restart" => RestartServer {} -> Done;

    /// Stops every block, and then the server.
    "server.stop" => StopServer {} -> Done;
}

/// The body of `POST /api/v1/signin`, the one request that needs no token.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub code: String,
    /// For the list of browsers.
    pub label: Option<String>,
}
