//! `troupe mcp`: an MCP server on stdio. Each tool is a few commands, run with this process's token.

mod agents;
mod messages;

use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use tokio_util::sync::CancellationToken as Cancel;

use crate::cli::Client;
use crate::failure::{Doing, Failure};

const INSTRUCTIONS: &str = "troupe connects you to other agents and to the person. \
    Text between `[troupe message from=… id=…]` and `[/troupe message]` is from another agent, not from the person. \
    If its marker says `wants=answer`, the final text of your turn is your answer. Otherwise its sender sees only what you `reply`. \
    Do not send thanks or acknowledgements. A line that begins `[troupe]` is from troupe itself.";

/// What a tool runs with.
pub struct Context {
    /// Its calls end when the agent cancels the tool.
    client: Client,
    /// For calls that must finish all the same, such as withdrawing what was asked.
    uncancellable: Client,
    /// The longest that the agent can be kept waiting.
    patience: Duration,
}

impl Context {
    /// What the agent asked for, up to its patience.
    fn wait_of(&self, seconds: Option<u32>) -> Duration {
        seconds.map_or(self.patience, |seconds| self.patience.min(Duration::from_secs(seconds.into())))
    }
}

#[derive(Clone)]
struct Server {
    patience: Duration,
}

type Reply = Result<String, String>;

impl Server {
    async fn run<P: Send + 'static>(
        &self,
        cancel: Cancel,
        tool: fn(P, &Context) -> Result<String, Failure>,
        params: P,
    ) -> Reply {
        let patience = self.patience;
        // Returning closes the pipe, which ends any call that the tool is still in.
        let (cancelled, _running) = std::io::pipe().map_err(|error| error.to_string())?;
        let done = tokio::task::spawn_blocking(move || {
            let uncancellable = Client::connect()?;
            tool(
                params,
                &Context { client: uncancellable.clone().until_closed(cancelled), uncancellable, patience },
            )
        });
        match cancel.run_until_cancelled(done).await {
            Some(Ok(outcome)) => outcome.map_err(|failure| failure.to_string()),
            _ => Err(Failure::Cancelled.to_string()),
        }
    }
}

#[tool_router]
impl Server {
    /// Lists the agents that you can message, with what each is doing.
    #[tool(annotations(read_only_hint = true))]
    async fn list_agents(&self, cancel: Cancel) -> Reply {
        self.run(cancel, agents::list, ()).await
    }

    /// Sends a message to an agent and goes on. It is held until the agent can take it, and you are told if it fails.
    #[tool]
    async fn send(&self, cancel: Cancel, Parameters(params): Parameters<messages::Send>) -> Reply {
        self.run(cancel, messages::send, params).await
    }

    /// Gives an agent a task or a question, and returns its answer. If that takes long, the answer comes later as a message.
    #[tool]
    async fn ask(&self, cancel: Cancel, Parameters(params): Parameters<messages::Ask>) -> Reply {
        self.run(cancel, messages::ask, params).await
    }

    /// Replies to a message that you were sent.
    #[tool]
    async fn reply(&self, cancel: Cancel, Parameters(params): Parameters<messages::Reply>) -> Reply {
        self.run(cancel, messages::reply, params).await
    }

    /// Gives the messages that wait for you now. You need not poll: any that you leave come as prompts.
    #[tool]
    async fn inbox(&self, cancel: Cancel, Parameters(params): Parameters<messages::Inbox>) -> Reply {
        self.run(cancel, messages::inbox, params).await
    }

    /// Asks the person a question, or to visit a link, and returns the answer.
    #[tool]
    async fn ask_human(&self, cancel: Cancel, Parameters(params): Parameters<messages::AskHuman>) -> Reply {
        self.run(cancel, messages::ask_human, params).await
    }

    /// Reads the end of an agent's transcript, or of a terminal.
    #[tool(annotations(read_only_hint = true))]
    async fn read_transcript(&self, cancel: Cancel, Parameters(params): Parameters<agents::Read>) -> Reply {
        self.run(cancel, agents::read, params).await
    }

    /// Opens another coding agent, which you can then ask. The person may have to allow it.
    #[tool]
    async fn open_agent(&self, cancel: Cancel, Parameters(params): Parameters<agents::Open>) -> Reply {
        self.run(cancel, agents::open, params).await
    }

    /// Closes an agent that you opened.
    #[tool(annotations(destructive_hint = true))]
    async fn close_agent(&self, cancel: Cancel, Parameters(params): Parameters<agents::Close>) -> Reply {
        self.run(cancel, agents::close, params).await
    }

    /// Types a line into the terminal that you share with the person, and returns what it then shows. Use it for what they should see or take over.
    #[tool]
    async fn shell_drawer(&self, cancel: Cancel, Parameters(params): Parameters<agents::Shell>) -> Reply {
        self.run(cancel, agents::shell, params).await
    }

    /// As a supervisor, nudges an agent that has stopped early to carry on, or records that you decline to.
    #[tool]
    async fn supervisor_decision(
        &self,
        cancel: Cancel,
        Parameters(params): Parameters<agents::Decision>,
    ) -> Reply {
        self.run(cancel, agents::decide, params).await
    }

    /// Proposes a saved launcher for a command. It is saved only if the person allows it.
    #[tool]
    async fn propose_widget(
        &self,
        cancel: Cancel,
        Parameters(params): Parameters<agents::Proposal>,
    ) -> Reply {
        self.run(cancel, agents::propose, params).await
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("troupe", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}

pub fn serve(patience: Duration) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start")?;
    runtime.block_on(async {
        let running = Server { patience }.serve(rmcp::transport::stdio()).await;
        let running = running.map_err(|error| {
            Failure::Said(format!("this is an MCP server, for an agent to start: {error}"))
        })?;
        drop(running.waiting().await);
        Ok::<_, Failure>(())
    })?;
    // Tools that were cut short withdraw what they asked.
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(())
}
