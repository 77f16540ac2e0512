//! The systems that are compared, each with its files in a troupe's scratch folder.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use troupe_rig::{Socket, Troupe, eventually};
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

const PACKAGES: [&str; 3] = ["tmux=3.6a", "zellij=0.43.1", "ttyd=1.7.7"];

const ZELLIJ_CONFIG: &str = "show_startup_tips false\nshow_release_notes false\ndefault_mode \"locked\"\n\
    session_serialization false\non_force_close \"quit\"\n";

fn program(name: &str) -> PathBuf {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    if !prefix.join("bin").join(name).exists() {
        let mut install = Command::new("micromamba");
        install.args(["create", "-qy", "-c", "conda-forge", "-p"]).arg(&prefix).args(PACKAGES);
        assert!(install.stdout(Stdio::null()).status().expect("the benchmark needs micromamba").success());
    }
    prefix.join("bin").join(name)
}

fn command(troupe: &Troupe, name: &str) -> Command {
    let mut command = Command::new(program(name));
    command.env_clear().envs(&troupe.env).current_dir(troupe.work());
    command
}

pub struct Tmux<'a>(&'a Troupe);

impl<'a> Tmux<'a> {
    pub fn start(troupe: &'a Troupe) -> Self {
        let config = "set -g history-limit 10000\nset -g status off\nset -g default-size 120x40\nset -s exit-empty off";
        std::fs::write(troupe.work().join("tmux.conf"), config).unwrap();
        let tmux = Self(troupe);
        tmux.run(&["-f", "tmux.conf", "start-server"]);
        tmux
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = command(self.0, "tmux");
        command.args(["-uS", "tmux.sock"]).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn pid(&self) -> u64 {
        self.run(&["display-message", "-p", "#{pid}"]).trim().parse().unwrap()
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

/// A way to type into a program and see its output.
pub enum Client {
    Pty(File),
    Ttyd(Box<WebSocket<TcpStream>>),
    Troupe(Box<Socket>),
}

impl Client {
    /// Types, and reads until `until` has been shown.
    pub fn exchange(&mut self, keys: &str, until: &str) {
        let (mut seen, mut buffer) = (Vec::new(), [0; 16 << 10]);
        match self {
            Self::Pty(master) => master.write_all(keys.as_bytes()).unwrap(),
            Self::Ttyd(socket) => socket.send(Message::binary(format!("0{keys}"))).unwrap(),
            Self::Troupe(socket) => socket.press(keys),
        }
        while memchr::memmem::find(&seen, until.as_bytes()).is_none() {
            seen.drain(..seen.len().saturating_sub(until.len()));
            match self {
                Self::Pty(master) => {
                    let count = master.read(&mut buffer).unwrap();
                    seen.extend_from_slice(&buffer[..count]);
                }
                Self::Ttyd(socket) => seen
                    .extend_from_slice(socket.read().unwrap().into_data().strip_prefix(b"0").unwrap_or(&[])),
                Self::Troupe(socket) => {
                    assert!(socket.read());
                    seen.append(&mut socket.bytes);
                }
            }
        }
    }
}

pub struct Systems<'a> {
    troupe: &'a Troupe,
    shell: String,
    ttyd: (Child, u16),
    _tmux: Tmux<'a>,
}

impl<'a> Systems<'a> {
    pub fn start(troupe: &'a Troupe) -> Self {
        let shell = troupe.script("shell", "#!/bin/sh\nPS1='prompt>' exec sh");
        let layout = format!("layout {{ pane command=\"{shell}\" borderless=true; }}");
        std::fs::write(troupe.work().join("layout.kdl"), layout).unwrap();
        std::fs::write(troupe.work().join("zellij.kdl"), ZELLIJ_CONFIG).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut ttyd = command(troupe, "ttyd");
        ttyd.args(["-W", "-P", "3600", "-i", "127.0.0.1", "-p", &port.to_string(), &shell])
            .stderr(Stdio::null());
        Self { troupe, ttyd: (ttyd.spawn().unwrap(), port), shell, _tmux: Tmux::start(troupe) }
    }

    /// `line` running bare, in tmux, zellij and ttyd, under `troupe attach`, and over our WebSocket.
    pub fn running(&self, setup: &str, line: &str) -> [Client; 6] {
        let (troupe, shell) = (self.troupe, &self.shell);
        let [attached, socket] = [(); 2].map(|()| troupe.ok(&["run", "--size", "120x40", "--", shell]));
        let in_pty = |line: String| {
            let exports = "export TERM=xterm-256color ZELLIJ_SOCKET_DIR=$PWD TMPDIR=$PWD";
            Client::Pty(troupe.pty(&format!("{exports}; exec {line}"), 120, 40).1)
        };
        let mut clients = [
            in_pty(shell.clone()),
            in_pty(format!("{:?} -uS tmux.sock new-session {shell}", program("tmux"))),
            in_pty(format!("{:?} --config zellij.kdl --layout ./layout.kdl", program("zellij"))),
            self.connect_to_ttyd(),
            in_pty(format!("\"$TROUPE\" attach {attached}")),
            Client::Troupe(troupe.socket(&format!("/api/v1/blocks/{socket}/attach")).into()),
        ];
        for client in &mut clients {
            client.exchange("", "prompt>");
            client.exchange(&format!("{setup}; echo rea''dy; {line}\r"), "ready");
        }
        clients
    }

    fn connect_to_ttyd(&self) -> Client {
        let address = format!("127.0.0.1:{}", self.ttyd.1);
        let stream = eventually(|| TcpStream::connect(&address).map_err(|error| error.to_string()));
        stream.set_nodelay(true).unwrap();
        let request = ClientRequestBuilder::new(format!("ws://{address}/ws").parse().unwrap());
        let (mut socket, _) = tungstenite::client(request.with_sub_protocol("tty"), stream).unwrap();
        socket.send(Message::text(r#"{"AuthToken": "", "columns": 120, "rows": 40}"#)).unwrap();
        Client::Ttyd(socket.into())
    }
}

impl Drop for Systems<'_> {
    fn drop(&mut self) {
        drop(self.ttyd.0.kill().and_then(|()| self.ttyd.0.wait()));
        let mut zellij = command(self.troupe, "zellij");
        drop(zellij.env("ZELLIJ_SOCKET_DIR", self.troupe.work()).args(["kill-all-sessions", "-y"]).output());
    }
}
