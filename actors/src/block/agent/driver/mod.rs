//! The agent protocols. Each is a state machine with no I/O: frames and requests go in, and
//! [`Signal`]s come out, which mean the same whichever protocol gave them.

mod acp;
mod app_server;
mod claude;
mod codex_exec;
mod codex_items;
mod json;
pub(in crate::block) mod mcp;
mod plain;
mod rpc;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use troupe_protocol::keeper::Exit;
use troupe_protocol::{CallOption, EntryBody, McpServer, Policy, TurnStatus, Usage};
use uuid::Uuid;

use crate::block::images::Image;
use crate::block::shell::Invocation;
pub(super) use json::{diff, truncated};

/// How a process talks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Dialect {
    Claude,
    /// The same frames, from a process that ends with its turn.
    ClaudePerTurn,
    AppServer,
    Acp,
    CodexExec,
    /// The prompt on stdin, and the answer on stdout.
    Plain,
}

/// What a process is started with. If any of it changes, the process is replaced between two turns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub mode: Option<String>,
    pub mcp: BTreeMap<String, McpServer>,
    /// Set unless the block has them.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

/// The rest of what a start needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Start {
    pub setup: Setup,
    pub cwd: PathBuf,
    pub session: Option<String>,
    pub policy: Policy,
    /// What is left of its budget.
    pub dollars: Option<f64>,
    #[serde(default)]
    pub is_contained: bool,
}

impl Dialect {
    pub fn is_per_turn(self) -> bool {
        matches!(self, Self::ClaudePerTurn | Self::CodexExec | Self::Plain)
    }

    pub fn reports_cost(self) -> bool {
        matches!(self, Self::Claude | Self::ClaudePerTurn)
    }

    /// `given` are the provider's arguments, and `more` the block's. Files go in `dir`.
    pub(in crate::block) fn invocation(
        self,
        start: &Start,
        given: &[String],
        more: &[String],
        dir: &Path,
    ) -> Invocation {
        let subcommand =
            |word: &str| Vec::from_iter((!given.iter().any(|arg| arg == word)).then(|| word.to_owned()));
        let (mut own, last) = match self {
            Self::Claude | Self::ClaudePerTurn => (claude::invocation(start, dir), Vec::new()),
            Self::AppServer => {
                (Invocation { args: subcommand("app-server"), ..Invocation::default() }, Vec::new())
            }
            Self::CodexExec => codex_exec::invocation(start, subcommand("exec"), more),
            Self::Acp | Self::Plain => Default::default(),
        };
        own.args = [given, &own.args, more, &last].concat();
        own
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Signal {
    /// A line for the process's stdin.
    Write(String),
    CloseStdin,
    /// From now on there is a conversation to resume.
    TurnBegan {
        session: Option<String>,
    },
    Accepted(Uuid),
    Dropped(Uuid),
    Delta(String),
    Entry(EntryBody),
    /// Used since the last of these.
    Spent(Usage),
    /// What the agent says that its conversation has used so far.
    Total(Usage),
    /// The tokens in the model's context.
    Context(u64),
    Asks(Ask),
    /// The request with this id needs no answer any more.
    Withdraws(Value),
    /// The provider refused, and the agent is retrying.
    Retries(String),
    /// A usage limit has been reached, and ends at that time.
    LimitResets {
        at_ms: u64,
    },
    /// It has set up something that runs between turns.
    Schedules,
    /// The conversation to resume does not exist. Either a new one follows, or the process exits.
    ResumeRejected {
        exits: bool,
    },
    /// It cannot go on. The process is to be ended.
    Broken(String),
    /// `messages` ended with it, as well as those that were accepted. Without a `text`, the answer is
    /// what the turn's entries say.
    TurnEnded {
        messages: Vec<Uuid>,
        status: TurnStatus,
        text: Option<String>,
    },
}

impl Signal {
    fn frame(frame: &Value) -> Self {
        Self::Write(format!("{frame}\n"))
    }

    fn note(text: impl std::fmt::Display) -> Self {
        Self::Entry(EntryBody::System { text: format!("[troupe] {text}"), raw: None })
    }

    /// Keeps a frame that we do not know.
    fn unknown(label: &str, frame: &Value) -> Self {
        let raw = (frame.to_string().len() <= json::KEPT_BYTES).then(|| frame.clone());
        Self::Entry(EntryBody::System { text: label.trim().to_owned(), raw })
    }

    fn ended(messages: impl IntoIterator<Item = Uuid>, status: TurnStatus, text: Option<String>) -> Self {
        Self::TurnEnded { messages: Vec::from_iter(messages), status, text }
    }
}

/// A request for permission, or questions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ask {
    pub id: Value,
    /// Exactly what would be run or changed.
    pub what: String,
    /// The labels of the ways to allow it for good.
    pub lasting: Vec<String>,
    pub questions: Vec<(String, Vec<CallOption>)>,
    /// The file that it would replace, and the new content.
    #[serde(default)]
    pub overwrites: Option<(PathBuf, String)>,
    /// What its driver needs to answer.
    data: Value,
}

#[derive(Debug, PartialEq)]
pub(super) enum Decision {
    Allow,
    /// By its place in [`Ask::lasting`].
    AllowForGood(usize),
    Answers(Vec<String>),
    Deny,
    /// Its turn is being interrupted.
    Cancel,
}

/// Its text names each image too, for an agent that takes none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Prompt {
    pub text: String,
    pub images: Vec<Image>,
}

impl Prompt {
    /// As a list of content blocks.
    fn parts(&self, image: impl Fn(&Image) -> Option<Value>) -> Value {
        self.images
            .iter()
            .filter_map(image)
            .chain([serde_json::json!({"type": "text", "text": self.text})])
            .collect()
    }
}

pub(super) type Out = Vec<Signal>;

pub(super) trait Protocol {
    fn greet(&mut self, _out: &mut Out) {}

    /// Whether a message may join a running turn.
    fn steers(&self) -> bool {
        false
    }

    fn can_resume(&self) -> bool {
        true
    }

    /// Whether it has yet to say that it is ready. It keeps a prompt until then.
    fn is_starting(&self) -> bool {
        false
    }

    fn prompt(&mut self, id: Uuid, prompt: Prompt, out: &mut Out);

    fn frame(&mut self, frame: &Value, now_ms: u64, out: &mut Out);

    /// No line is fatal: one that is not JSON is kept as it is.
    fn line(&mut self, line: &[u8], now_ms: u64, out: &mut Out) {
        match serde_json::from_slice::<Value>(line).ok().filter(Value::is_object) {
            Some(frame) => self.frame(&frame, now_ms, out),
            None if line.trim_ascii().is_empty() => {}
            None => {
                let text = truncated(String::from_utf8_lossy(line.trim_ascii()).into_owned());
                out.push(Signal::Entry(EntryBody::System { text, raw: None }));
            }
        }
    }

    fn answer(&mut self, _ask: &Ask, _decision: Decision, _out: &mut Out) {}

    /// False if it has no way to, and the process must be ended.
    fn interrupt(&mut self, _out: &mut Out) -> bool {
        false
    }

    /// When [`Protocol::wake`] is due.
    fn deadline_ms(&self) -> Option<u64> {
        None
    }

    fn wake(&mut self, _out: &mut Out) {}

    /// `exit` is None if nobody saw it.
    fn exited(&mut self, _exit: Option<Exit>, _stderr: &str, _out: &mut Out) {}
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Driver {
    Claude(claude::Claude),
    AppServer(Box<app_server::AppServer>),
    Acp(Box<acp::Acp>),
    CodexExec(codex_exec::CodexExec),
    Plain(plain::Plain),
}

impl Driver {
    pub fn new(dialect: Dialect, start: Start) -> Self {
        match dialect {
            Dialect::Claude | Dialect::ClaudePerTurn => {
                Self::Claude(claude::Claude::new(dialect.is_per_turn()))
            }
            Dialect::AppServer => Self::AppServer(app_server::AppServer::new(start).into()),
            Dialect::Acp => Self::Acp(acp::Acp::new(start).into()),
            Dialect::CodexExec => Self::CodexExec(codex_exec::CodexExec::new(&start)),
            Dialect::Plain => Self::Plain(plain::Plain::default()),
        }
    }

    pub fn get(&self) -> &dyn Protocol {
        match self {
            Self::Claude(driver) => driver,
            Self::AppServer(driver) => &**driver,
            Self::Acp(driver) => &**driver,
            Self::CodexExec(driver) => driver,
            Self::Plain(driver) => driver,
        }
    }

    pub fn get_mut(&mut self) -> &mut dyn Protocol {
        match self {
            Self::Claude(driver) => driver,
            Self::AppServer(driver) => &mut **driver,
            Self::Acp(driver) => &mut **driver,
            Self::CodexExec(driver) => driver,
            Self::Plain(driver) => driver,
        }
    }
}
