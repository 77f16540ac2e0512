//! Runs commands on the server: as the block that we are in, or else as the operator.

use std::io::{ErrorKind, PipeReader};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use troupe_actors::process::environment;
use troupe_protocol::command::Command;
use troupe_protocol::{BlockId, Error, ErrorBody};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{ClientRequestBuilder, HandshakeError, WebSocket};

use super::connection::{self, Stream};
use super::start::start_server;
use crate::failure::{Doing, Failure};
use crate::home::Home;

/// The pause before asking again. A new server is usually there by then, and the socket waits if not.
const RETRY: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Client {
    place: Place,
    token: String,
    deadline: Option<Instant>,
    cancel: Option<Arc<PipeReader>>,
}

#[derive(Clone)]
enum Place {
    /// Only the first connection may start a server, or a wait would undo a stop.
    Home { home: Home, may_start: Arc<AtomicBool> },
    /// Inside a block: `HOST:PORT`.
    Host(String),
    /// Inside a container.
    Socket(PathBuf),
}

impl Client {
    /// Starts the server if there is none, unless we are inside a block.
    pub fn connect() -> Result<Self, Failure> {
        Self::open(true)
    }

    pub fn connect_if_running() -> Result<Self, Failure> {
        Self::open(false)
    }

    fn open(may_start: bool) -> Result<Self, Failure> {
        match Self::block_url() {
            Some(url) => Self::as_block(&url),
            None => Self::as_operator(may_start),
        }
    }

    fn as_block(url: &str) -> Result<Self, Failure> {
        let place = if let Some(host) = url.strip_prefix("http://") {
            Place::Host(host.trim_end_matches('/').to_owned())
        } else if let Some(path) = url.strip_prefix("unix:") {
            Place::Socket(path.into())
        } else {
            return Err(Failure::Said(format!("{} must begin with http:// or unix:", environment::URL)));
        };
        // Falling back to the operator's token would give a block more than it was given.
        let token = std::env::var(environment::TOKEN).map_err(|_| {
            Failure::Said(format!("this block was given no {}, so it cannot use troupe", environment::TOKEN))
        })?;
        Ok(Self::new(place, token))
    }

    fn as_operator(may_start: bool) -> Result<Self, Failure> {
        let home = Home::find()?;
        // The usual case makes no trial connection. If the socket is a dead keeper's, the first call finds out.
        if may_start
            && home.api_socket().exists()
            && let Ok(token) = home.token()
        {
            return Ok(Self::new(Place::Home { home, may_start: Arc::new(true.into()) }, token));
        }
        match connection::to_socket(&home.api_socket()) {
            Err(error) if is_absent(&error) && may_start => start_server(&home)?,
            Err(error) if is_absent(&error) => return Err(Failure::NotRunning),
            reached => drop(reached.doing(format_args!("reach the server in {}", home.dir.display()))?),
        }
        let token = home.token()?;
        Ok(Self::new(Place::Home { home, may_start: Arc::new(false.into()) }, token))
    }

    fn new(place: Place, token: String) -> Self {
        Self { place, token, deadline: None, cancel: None }
    }

    /// Where the server is, if we run inside a block.
    pub fn block_url() -> Option<String> {
        std::env::var(environment::URL).ok().filter(|url| !url.is_empty())
    }

    /// The block that we run in.
    pub fn own_block() -> Option<BlockId> {
        std::env::var(environment::BLOCK_ID).ok()?.parse().ok()
    }

    /// Later calls fail with [`Failure::TimedOut`] once this much time has passed.
    pub fn within(self, limit: Option<Duration>) -> Self {
        Self { deadline: limit.and_then(|limit| Instant::now().checked_add(limit)), ..self }
    }

    /// Later calls fail with [`Failure::Cancelled`] once the other end of this pipe is closed.
    pub fn until_closed(self, pipe: PipeReader) -> Self {
        Self { cancel: Some(Arc::new(pipe)), ..self }
    }

    pub fn run<C: Command>(&self, command: &C) -> Result<C::Output, Failure> {
        let body = serde_json::to_string(command).doing("write the request")?;
        let (method, host, token, length) = (C::METHOD, self.host(), &self.token, body.len());
        let request = format!(
            "POST /api/v1/commands/{method} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        match connection::exchange(self.stream()?, request.as_bytes(), self.deadline, self.cancel.as_deref())
        {
            Ok((200, body)) => {
                serde_json::from_slice(&body).doing("read the server's reply (is it another version?)")
            }
            Ok((status, body)) => Err(refusal(status, &body)),
            Err(error) if error.kind() == ErrorKind::TimedOut => Err(Failure::TimedOut(String::new())),
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => Err(Failure::Cancelled),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                Err(error).doing("read the server's reply")
            }
            Err(_) => Err(Failure::Disconnected),
        }
    }

    /// Runs a command that is safe to repeat, across restarts of the server.
    pub fn insist<C: Command>(&self, command: &C) -> Result<C::Output, Failure> {
        again_while_disconnected(|| self.run(command))
    }

    pub fn websocket(&self, path: &str) -> Result<WebSocket<Stream>, Failure> {
        let uri = format!("ws://{}{path}", self.host())
            .parse()
            .map_err(|_| Error::invalid("the server's address is not valid"))?;
        let request =
            ClientRequestBuilder::new(uri).with_header("Authorization", format!("Bearer {}", self.token));
        // The default is 128 KiB, which tungstenite clears before every read.
        let config =
            WebSocketConfig::default().read_buffer_size(32 << 10).max_frame_size(None).max_message_size(None);
        again_while_disconnected(|| {
            match tungstenite::client::client_with_config(request.clone(), self.stream()?, Some(config)) {
                Ok((socket, _)) => Ok(socket),
                Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                    Err(refusal(response.status().as_u16(), response.body().as_deref().unwrap_or_default()))
                }
                Err(_) => Err(Failure::Disconnected),
            }
        })
    }

    fn host(&self) -> &str {
        match &self.place {
            Place::Home { .. } | Place::Socket(_) => "localhost",
            Place::Host(host) => host,
        }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn stream(&self) -> Result<Stream, Failure> {
        let stream = match &self.place {
            Place::Home { home, may_start } => {
                match (connection::to_socket(&home.api_socket()), may_start.swap(false, Relaxed)) {
                    (Err(error), true) if is_absent(&error) => {
                        start_server(home).map(|()| connection::to_socket(&home.api_socket()))?
                    }
                    (reached, _) => reached,
                }
            }
            Place::Host(host) => connection::to_host(host),
            Place::Socket(path) => connection::to_socket_patiently(path),
        };
        match stream {
            Err(error) if is_absent(&error) => Err(Failure::NotRunning),
            stream => stream.doing("reach the server"),
        }
    }
}

/// Whether a failure to connect means that nothing listens there.
pub fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
}

fn again_while_disconnected<T>(attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
    loop {
        match attempt() {
            Err(Failure::Disconnected) => std::thread::sleep(RETRY),
            outcome => return outcome,
        }
    }
}

fn refusal(status: u16, body: &[u8]) -> Failure {
    match serde_json::from_slice::<ErrorBody>(body) {
        Ok(body) => body.error.into(),
        Err(_) => Failure::Said(format!("the server replied with status {status}")),
    }
}
