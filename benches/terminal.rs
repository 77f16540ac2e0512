//! One terminal: a key's echo, and `cat` of a large file.

use std::fs::File;
use std::io::{Read, Write};
use std::time::Duration;

use troupe_rig::{Socket, Troupe};

use crate::systems::{Text, Tmux};
use crate::{Row, interleaved, timed};

/// A way to type into a program and see its output.
enum Client {
    Pty(File),
    Socket(Box<Socket>),
}

impl Client {
    /// Types, and reads until `until` has been shown.
    fn exchange(&mut self, keys: &str, until: &str) {
        let (mut seen, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
        match self {
            Self::Pty(master) => master.write_all(keys.as_bytes()).unwrap(),
            Self::Socket(socket) => socket.press(keys),
        }
        while memchr::memmem::find(&seen, until.as_bytes()).is_none() {
            seen.drain(..seen.len().saturating_sub(until.len()));
            match self {
                Self::Pty(master) => {
                    let count = master.read(&mut buffer).unwrap();
                    seen.extend_from_slice(&buffer[..count]);
                }
                Self::Socket(socket) => {
                    assert!(socket.read());
                    seen.append(&mut socket.bytes);
                }
            }
        }
    }
}

/// `program`, which prints "ready": bare, in tmux, under `troupe attach`, and over the WebSocket.
fn clients(troupe: &Troupe, tmux: &Tmux, program: &str) -> [Client; 4] {
    tmux.run(&["new-session", "-d", program]);
    let [attached, socket] = [(); 2].map(|()| troupe.ok(&["run", "--size", "120x40", "--", program]));
    let in_pty = |line: &str| Client::Pty(troupe.pty(line, 120, 40).1);
    let mut clients = [
        in_pty(program),
        in_pty("TERM=xterm-256color exec tmux -uS tmux.sock attach"),
        in_pty(&format!("exec \"$TROUPE\" attach {attached}")),
        Client::Socket(troupe.socket(&format!("/api/v1/blocks/{socket}/attach")).into()),
    ];
    clients.iter_mut().for_each(|client| client.exchange("", "ready"));
    clients
}

fn rows(
    workload: &str,
    rounds: usize,
    clients: &mut [Client; 4],
    measure: impl Fn(&mut Client, usize) -> f64,
) -> Vec<Row> {
    let measure = &measure;
    let mut measures = clients.each_mut().map(|client| {
        let mut round = 0..;
        move || measure(client, round.next().unwrap())
    });
    let [bare, tmux, attach, socket] = interleaved(rounds, measures.each_mut().map(|measure| measure as _));
    let row = |(how, troupe)| Row {
        workload: format!("{workload}, {how}"),
        bare: Some(bare),
        tmux: Some(tmux),
        troupe,
    };
    [("`attach`", attach), ("WebSocket", socket)].map(row).into()
}

pub fn echo() -> Vec<Row> {
    let troupe = Troupe::default();
    let tmux = Tmux::start(&troupe);
    let mut clients = clients(&troupe, &tmux, "stty raw -echo; echo ready; exec cat");
    rows("Key to echo, 20 ms apart, p50 µs", 200, &mut clients, |client, _| {
        std::thread::sleep(Duration::from_millis(20));
        timed(|| client.exchange("~", "~")).as_secs_f64() * 1e6
    })
}

pub fn cat() -> Vec<Row> {
    const BYTES: usize = 32_000_000;
    let troupe = Troupe::default();
    let tmux = Tmux::start(&troupe);
    let mut clients = clients(
        &troupe,
        &tmux,
        "stty -echo; echo ready; while read word; do cat input; echo \"$word\"; done",
    );
    let each = [(Text::Log, "log lines"), (Text::Coloured, "256-colour text"), (Text::Cjk, "CJK text")].map(
        |(text, name)| {
            let (mut input, mut lines) = (String::new(), text.lines());
            while input.len() < BYTES {
                input.extend(lines.next());
            }
            std::fs::write(troupe.work().join("input"), input).unwrap();
            rows(&format!("`cat` 32 MB of {name}, MB/s"), 7, &mut clients, |client, round| {
                let end = format!("END{}{round}", name.len());
                BYTES as f64 / 1e6 / timed(|| client.exchange(&format!("{end}\r"), &end)).as_secs_f64()
            })
        },
    );
    each.into_iter().flatten().collect()
}
