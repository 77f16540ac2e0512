//! The command line. Each verb has a file, and only translates to commands.

mod agent;
mod agents;
mod answer;
mod archive;
mod ask;
mod ask_human;
mod attach;
mod attention;
mod audit;
mod broadcast;
mod browsers;
mod cancel;
mod close;
mod closed;
mod completions;
mod diff;
mod doctor;
mod drawer;
mod events;
mod explain;
mod fleet;
mod hook;
mod inbox;
mod interrupt;
mod keys;
mod ls;
mod mcp;
mod messages;
mod nudge;
mod open;
mod pair;
mod read;
mod register;
mod rename;
mod reply;
mod restart;
mod run;
mod schema;
mod send;
mod serve;
mod server;
mod support;
mod tab;
mod takeover;
mod tree;
mod r#type;
mod unregister;
mod view;
mod wait;
mod widget;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use troupe_actors::container::{bridge, inside};
use troupe_protocol::text::spelled_out;

use crate::failure::{Doing, Failure};
use crate::ssh;
pub use support::{Client, control, label, on_signals, put_to_person, terminal_size, word, would_block};

/// The hidden verb by which the keeper runs the server.
pub const SERVER_VERB: &str = "internal-server";

/// The hidden verb by which `attach` runs its guard.
const GUARD_VERB: &str = "internal-attach-guard";

/// What `timeout` exits with.
const TIMED_OUT: u8 = 124;

/// Runs terminals and coding agents that outlive the server, and carries messages between them.
///
/// With no command, starts the server if needed and prints a link that signs a browser in.
/// A TARGET is a block's name, its id, or a unique prefix of its id.
#[derive(Parser)]
#[command(name = "troupe", version)]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Verb {
    Run(run::Args),
    Agent(Box<agent::Args>),
    View(view::Args),
    Ls(ls::Args),
    Attach(attach::Args),
    Type(r#type::Args),
    Keys(keys::Args),
    Read(read::Args),
    Diff(diff::Args),
    Send(send::Args),
    Ask(ask::Args),
    Broadcast(broadcast::Args),
    Reply(reply::Args),
    Messages(messages::Args),
    Cancel(cancel::Args),
    Inbox(inbox::Args),
    Agents(agents::Args),
    Register(register::Args),
    Unregister(unregister::Args),
    Nudge(nudge::Args),
    Audit(audit::Args),
    Wait(wait::Args),
    Explain(explain::Args),
    Attention(attention::Args),
    Answer(answer::Args),
    AskHuman(ask_human::Args),
    Interrupt(interrupt::Args),
    Restart(restart::Args),
    Rename(rename::Args),
    Close(close::Args),
    Closed(closed::Args),
    Tab(tab::Args),
    Drawer(drawer::Args),
    Takeover(takeover::Args),
    Widget(widget::Args),
    Pair(pair::Args),
    Browsers(browsers::Args),
    Fleet(fleet::Args),
    Events(events::Args),
    Tree(tree::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Schema(schema::Args),
    Export(archive::Export),
    Import(archive::Import),
    Mcp(mcp::Args),
    Hook(hook::Args),
    Serve(serve::Args),
    Server(server::Args),
    #[command(name = SERVER_VERB, hide = true)]
    InternalServer,
    #[command(name = troupe_actors::block::remote::BRIDGE_VERB, hide = true)]
    InternalSsh,
    #[command(name = ssh::far::VERB, hide = true)]
    InternalFar,
    #[command(name = GUARD_VERB, hide = true)]
    InternalGuard,
    #[command(name = bridge::BRIDGE_VERB, hide = true)]
    InternalBridge {
        args: Vec<String>,
    },
    #[command(name = inside::INSIDE_VERB, hide = true)]
    InternalInside {
        task: String,
    },
}

/// A verb's description is made only when it is used, so help and errors have them all made first.
fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|_| {
        let mut whole = Cli::command();
        whole.build();
        whole.get_matches();
        Cli::parse()
    })
}

pub fn main() -> ExitCode {
    let outcome = match std::env::var(ssh::askpass::VARIABLE) {
        Ok(destination) => ssh::askpass::run(&destination),
        Err(_) => parse().verb.map_or_else(open::run, Verb::run),
    };
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    match failure {
        Failure::OutputClosed => return ExitCode::SUCCESS,
        Failure::Status(code) => return ExitCode::from(code),
        _ => {}
    }
    drop(writeln!(std::io::stderr(), "troupe: {}", spelled_out(&failure.to_string())));
    if matches!(failure, Failure::TimedOut(_)) { ExitCode::from(TIMED_OUT) } else { ExitCode::FAILURE }
}

impl Verb {
    fn run(self) -> Result<(), Failure> {
        match self {
            Self::Run(args) => args.run(),
            Self::Agent(args) => args.run(),
            Self::View(args) => args.run(),
            Self::Ls(args) => args.run(),
            Self::Attach(args) => args.run(),
            Self::Type(args) => args.run(),
            Self::Keys(args) => args.run(),
            Self::Read(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Send(args) => args.run(),
            Self::Ask(args) => args.run(),
            Self::Agents(args) => args.run(),
            Self::Audit(args) => args.run(),
            Self::Broadcast(args) => args.run(),
            Self::Cancel(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Hook(args) => args.run(),
            Self::Inbox(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Schema(args) => args.run(),
            Self::Export(args) => args.run(),
            Self::Import(args) => args.run(),
            Self::Mcp(args) => args.run(),
            Self::Messages(args) => args.run(),
            Self::Nudge(args) => args.run(),
            Self::Register(args) => args.run(),
            Self::Reply(args) => args.run(),
            Self::Unregister(args) => args.run(),
            Self::Widget(args) => args.run(),
            Self::Wait(args) => args.run(),
            Self::Attention(args) => args.run(),
            Self::Answer(args) => args.run(),
            Self::AskHuman(args) => args.run(),
            Self::Interrupt(args) => args.run(),
            Self::Restart(args) => args.run(),
            Self::Rename(args) => args.run(),
            Self::Close(args) => args.run(),
            Self::Closed(args) => args.run(),
            Self::Tab(args) => args.run(),
            Self::Drawer(args) => args.run(),
            Self::Takeover(args) => args.run(),
            Self::Pair(args) => args.run(),
            Self::Browsers(args) => args.run(),
            Self::Fleet(args) => args.run(),
            Self::InternalSsh => ssh::run(),
            Self::InternalFar => ssh::far::run(),
            Self::Events(args) => args.run(),
            Self::Tree(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Server(args) => args.run(),
            Self::InternalServer => serve::run_server(),
            Self::InternalBridge { args } => {
                Err(Failure::Status(bridge::run(args).doing("reach the container")? as u8))
            }
            Self::InternalInside { task } => inside::run(&task).doing("work in the container"),
            Self::InternalGuard => attach::guard::watch().doing("guard the terminal"),
        }
    }
}
