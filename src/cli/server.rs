use troupe_actors::process::{Keeper, KeeperError};
use troupe_protocol::StopOutcome;
use troupe_protocol::command::{GetServer, RestartServer, StopServer};
use troupe_protocol::keeper::{GRACE, Request};

use super::support::{Client, is_absent, output};
use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::{Home, own_binary};

const STATUS_PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);

/// Show, replace or stop the server
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say whether it runs, and where. Exit status 1 if it does not
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Replace it with the binary now at its path, and read the config again. Blocks keep running
    Restart,
    /// End every block's processes, and then the server. The blocks come back at the next start
    Stop,
    /// Print a systemd user unit that runs this binary
    Unit,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        // The operator asks the keeper, which answers even when the server cannot.
        match (self.action, Client::block_url().is_some()) {
            (Action::Status { json }, _) => status(json),
            (Action::Unit, _) => unit(),
            (Action::Restart, true) => Client::connect()?.run(&RestartServer {}).map(drop),
            (Action::Stop, true) => Client::connect()?.run(&StopServer {}).map(drop),
            (Action::Restart, false) => {
                Config::load(&Home::find()?.config)?;
                ask_keeper(async |keeper| keeper.order(Request::Restart { wait: true }).await)
            }
            (Action::Stop, false) => stop(),
        }
    }
}

fn unit() -> Result<(), Failure> {
    let binary = own_binary()?;
    let word = format!("{:?}", binary.display().to_string().replace('%', "%%"));
    output::line(include_str!("../../config/troupe.service").replace("BINARY", &word).trim_end())
}

fn stop() -> Result<(), Failure> {
    match ask_keeper(async |keeper| keeper.stop().await) {
        Ok(StopOutcome::Killed) => {
            output::remark(format_args!("some processes did not end within {GRACE:?}, and were killed"))
        }
        Ok(_) => {}
        Err(Failure::NotRunning) => output::remark("no server is running"),
        Err(failure) => return Err(failure),
    }
    Ok(())
}

fn status(json: bool) -> Result<(), Failure> {
    let silent = || ": the keeper runs, but no server answers; see server.log in troupe's home".to_owned();
    let server = Client::connect_if_running()?.within(Some(STATUS_PATIENCE)).insist(&GetServer {});
    let server = server.map_err(|failure| {
        if let Failure::TimedOut(_) = failure { Failure::TimedOut(silent()) } else { failure }
    })?;
    if json {
        return output::json(&server);
    }
    let (version, url, age) = (&server.version, &server.url, output::age(server.started_ms));
    output::line(format_args!(
        "troupe {version} at {url}, up {age} (server pid {}, keeper pid {})",
        server.pid, server.keeper_pid
    ))
}

fn ask_keeper<T>(ask: impl AsyncFnOnce(&Keeper) -> Result<T, KeeperError>) -> Result<T, Failure> {
    let keeper = Keeper::at(Home::find()?.keeper_socket());
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_io().build().doing("reach the keeper")?;
    match runtime.block_on(ask(&keeper)) {
        Err(KeeperError::Link(error)) if is_absent(&error) => Err(Failure::NotRunning),
        done => Ok(done?),
    }
}
