//! A client of either WebSocket.

use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, HandshakeError, Message, WebSocket};

use super::{PATIENCE, Troupe};

pub struct Socket {
    socket: WebSocket<TcpStream>,
    /// Every text frame so far.
    pub frames: Vec<Value>,
    /// Every terminal byte so far.
    pub bytes: Vec<u8>,
    requests: u64,
}

impl Troupe {
    pub fn socket(&self, path: &str) -> Socket {
        self.socket_as(&self.token_after_start(), path)
    }

    pub fn socket_as(&self, token: &str, path: &str) -> Socket {
        self.upgrade(path, &[("Authorization", &format!("Bearer {token}"))]).unwrap()
    }

    /// The error is the status of the refusal, or 0 if the server went away.
    pub fn upgrade(&self, path: &str, headers: &[(&str, &str)]) -> Result<Socket, u16> {
        let stream = TcpStream::connect(self.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let host = headers
            .iter()
            .find(|(name, _)| *name == "Host")
            .map_or(self.address(), |(_, host)| host.to_string());
        let request = ClientRequestBuilder::new(format!("ws://{host}{path}").parse().unwrap());
        let others = headers.iter().filter(|(name, _)| *name != "Host");
        match tungstenite::client(
            others.fold(request, |request, (name, value)| request.with_header(*name, *value)),
            stream,
        ) {
            Ok((socket, _)) => Ok(Socket { socket, frames: Vec::new(), bytes: Vec::new(), requests: 0 }),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Err(response.status().as_u16())
            }
            Err(HandshakeError::Failure(_)) => Err(0),
            Err(error) => panic!("{error}"),
        }
    }

    fn token_after_start(&self) -> String {
        self.address();
        self.token()
    }
}

impl Socket {
    pub fn send_text(&mut self, text: impl ToString) {
        self.socket.send(Message::text(text.to_string())).unwrap();
    }

    pub fn press(&mut self, keys: impl AsRef<[u8]>) {
        self.socket.send(Message::binary(keys.as_ref().to_vec())).unwrap();
    }

    /// For one that may be sent nothing for a long time.
    pub fn be_patient(&self) {
        self.socket.get_ref().set_read_timeout(None).unwrap();
    }

    /// Reads one frame. False once the socket is closed.
    #[track_caller]
    pub fn read(&mut self) -> bool {
        match self.socket.read() {
            Ok(Message::Text(text)) => self.frames.push(serde_json::from_str(&text).unwrap()),
            Ok(Message::Binary(bytes)) => self.bytes.extend_from_slice(&bytes),
            Ok(Message::Close(_)) => return false,
            Ok(_) => {}
            Err(tungstenite::Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => {
                let tail = String::from_utf8_lossy(&self.bytes[self.bytes.len().saturating_sub(500)..]);
                panic!("nothing more came after {:?} and {tail:?}", self.frames.last());
            }
            Err(_) => return false,
        }
        true
    }

    /// The first text frame, old or new, that is wanted.
    #[track_caller]
    pub fn frame(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut seen = 0;
        loop {
            if let Some(frame) = self.frames[seen..].iter().find(|frame| wanted(frame)) {
                return frame.clone();
            }
            seen = self.frames.len();
            assert!(self.read(), "the socket closed after {:?}", self.frames);
        }
    }

    #[track_caller]
    pub fn until_text(&mut self, text: &str) {
        let mut searched = 0;
        while !self.bytes[searched..].windows(text.len()).any(|window| window == text.as_bytes()) {
            searched = self.bytes.len().saturating_sub(text.len());
            assert!(self.read(), "the socket closed before {text:?}");
        }
    }

    /// Sends a request, and returns its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.send_text(json!({"id": self.requests, "method": method, "params": params}));
        self.requests
    }

    /// The whole response.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.frame(|frame| frame["id"] == id)
    }

    /// The data of the events of one name so far.
    pub fn events(&self, name: &str) -> Vec<Value> {
        self.frames.iter().filter(|frame| frame["event"] == name).map(|frame| frame["data"].clone()).collect()
    }

    /// Reads every event that has been published, by causing one more and waiting for it.
    pub fn catch_up(&mut self, troupe: &Troupe) {
        let id = troupe.ok(&["run", "--", "true"]);
        troupe.ok(&["close", &id]);
        self.frame(|frame| frame["event"] == "block.closed" && frame["data"]["blockid"] == id);
    }
}
