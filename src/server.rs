//! The server process. The keeper starts it, hands it the listening sockets, and replaces it if it dies.

use actix::{Arbiter, System};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Instrument;
use troupe_actors::process::{Keeper, environment};
use troupe_actors::{Runtime, Settings, Threads};
use troupe_protocol::keeper::Request;

use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::Home;
use crate::http;

pub fn run(home: &Home) -> Result<(), Failure> {
    System::new().block_on(serve(home).instrument(tracing::error_span!("actor", address = "server")))
}

async fn serve(home: &Home) -> Result<(), Failure> {
    let mut stop = signal(SignalKind::terminate()).doing("watch for signals")?;
    let mut interrupt = signal(SignalKind::interrupt()).doing("watch for signals")?;
    let mut leave = signal(SignalKind::hangup()).doing("watch for signals")?;
    let (config, mistake) = Config::load_for_server(home);
    mistake.iter().for_each(|mistake| tracing::error!("using the last good config, because of {mistake}"));
    let keeper = Keeper::at(home.keeper_socket());
    let hello = keeper.hello().await?;
    let edge = http::Edge::start(hello.tcp, hello.unix, config.allowed_hosts).await?;

    let settings = Settings {
        data_dir: home.dir.clone(),
        bin_dir: home.bin_dir(),
        keeper_socket: home.keeper_socket(),
        api_socket: home.api_socket(),
        config_file: home.config.clone(),
        keeper_pid: hello.keeper_pid,
        url: hello.url,
        operator_token: home.token()?,
        environment: environment::current(),
        ..config.settings
    };
    let threads = Threads {
        control: Arbiter::current(),
        terminals: edge.thread.clone(),
        store: Arbiter::new().handle(),
    };
    let runtime = Runtime::start(settings, threads).await?;
    keeper.order(Request::Ready).await?;
    edge.serve(runtime.clone());
    tracing::info!("troupe {} serves, as process {}", env!("CARGO_PKG_VERSION"), std::process::id());

    tokio::select! {
        _ = stop.recv() => {}
        _ = interrupt.recv() => {}
        why = runtime.failure() => return Err(Failure::Said(why)),
        _ = leave.recv() => {
            // Leaving from the terminals' own thread falls between two reads, so no output is lost.
            edge.thread.spawn_fn(|| std::process::exit(0));
            std::future::pending::<()>().await;
        }
    }
    keeper.order(Request::Stop { wait: false }).await?;
    Ok(runtime.stop().await?)
}
