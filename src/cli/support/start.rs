//! Starting the server in the background.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use troupe_actors::process::{Detach, detach};

use super::connection;
use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::{Home, own_binary};

/// How long to wait for another keeper that holds the home, and is starting or stopping.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(10);

/// Returns once the socket takes connections.
pub(super) fn start_server(home: &Home) -> Result<(), Failure> {
    Config::load(&home.config)?;
    home.create()?;
    // Of several commands started together, one starts the server and the others find it.
    let turn = File::open(&home.dir).and_then(|dir| dir.lock().map(|()| dir));
    let _turn = turn.doing("lock troupe's home")?;
    let began = Instant::now();
    while connection::to_socket(&home.api_socket()).is_err() {
        match home.lock().map(drop) {
            Err(Failure::AlreadyRunning(_)) if began.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
            free => return free.and_then(|()| spawn_keeper(home)),
        }
    }
    Ok(())
}

fn spawn_keeper(home: &Home) -> Result<(), Failure> {
    let log = File::options().append(true).create(true).open(home.log()).doing("open the server's log")?;
    let logged = log.metadata().doing("open the server's log")?.len() as usize;
    let mut command = home.command(&own_binary()?);
    command.arg("serve").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
    detach(&mut command, Detach::default());
    let mut keeper = command.spawn().doing("start the server")?;
    if keeper.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()).is_some() {
        return Ok(());
    }
    drop(keeper.wait());
    let log = fs::read(home.log()).unwrap_or_default();
    let said = String::from_utf8_lossy(log.get(logged..).unwrap_or_default()).replace("troupe: ", "");
    Err(Failure::Said(format!("the server did not start: {}", said.trim())))
}
