//! The server process. The keeper starts it, hands it the listening sockets, and replaces it if it dies.

use actix::{Arbiter, System};
use tokio::signal::unix::{SignalKind, signal};
use troupe_actors::process::{Keeper, environment};
use troupe_actors::{Runtime, Settings, Threads};
use troupe_protocol::keeper::Request;

use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::Home;
use crate::http;

pub fn run(home: &Home) -> Result<(), Failure> {
    System::new().block_on(serve(home))
}

async fn serve(home: &Home) -> Result<(), Failure> {
    let mut stop = signal(SignalKind::terminate()).doing("watch for signals")?;
    let mut interrupt = signal(SignalKind::interrupt()).doing("watch for signals")?;
    let mut leave = signal(SignalKind::hangup()).doing("watch for signals")?;
    let config = config_of(home);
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
        providers: config.providers,
        agent_programs: config.agent_programs,
        extra_environment: config.env,
        shell: config.shell,
        shell_options: config.shell_options,
        limits: config.limits,
        sleep_after: config.sleep_after,
        messages: config.messages,
        alerts: config.alerts,
        containers: config.containers,
        durable: config.durable,
        hosts: config.hosts,
        cluster: config.cluster,
        mcp_servers: config.mcp_servers,
    };
    let threads = Threads {
        control: Arbiter::current(),
        terminals: edge.thread.clone(),
        store: Arbiter::new().handle(),
    };
    let runtime = Runtime::start(settings, threads).await?;
    keeper.order(Request::Ready).await?;
    edge.serve(runtime.clone());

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

/// The keeper checked the config at its start. One broken since then must not strand running blocks.
fn config_of(home: &Home) -> Config {
    const LAST_GOOD: &str = "config.last-good.toml";
    let read = |text: &str| Config::defaults().with(text, &home.config);
    match Config::load(&home.config) {
        Ok(config) => {
            let text = std::fs::read_to_string(&home.config).unwrap_or_default();
            if std::fs::read_to_string(home.dir.join(LAST_GOOD)).unwrap_or_default() != text {
                drop(home.write(LAST_GOOD, &text));
            }
            config
        }
        Err(error) => {
            tracing::error!("using the last good config, because of {error}");
            let text = std::fs::read_to_string(home.dir.join(LAST_GOOD)).unwrap_or_default();
            read(&text).unwrap_or_else(|_| Config::defaults())
        }
    }
}
