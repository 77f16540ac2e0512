//! A real PTY that stands for the window in which a person runs `troupe`.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};

use troupe_actors::process::{Stdio, spawn};
use troupe_protocol::keeper::Launch;
use troupe_protocol::{BlockId, TermSize};

use super::{Troupe, binary, eventually};

pub struct UserTerminal {
    pub pid: u64,
    master: File,
    shown: Arc<Mutex<Vec<u8>>>,
}

impl Troupe {
    /// Runs a shell line, in which `$TROUPE` is the binary, on a PTY. Returns its pid and the master.
    pub fn pty(&self, line: &str, cols: u16, rows: u16) -> (u64, File) {
        let mut env = self.env.clone();
        env.insert("TROUPE".to_owned(), binary().to_str().unwrap().to_owned());
        let (program, args) = ("/bin/sh".into(), vec!["-c".to_owned(), line.to_owned()]);
        let terminal = Some(TermSize { rows, cols });
        let launch = Launch {
            block: BlockId::random(),
            program,
            args,
            cwd: self.work(),
            env,
            terminal,
            is_bridge: false,
        };
        let spawned = spawn(&launch, rustix::process::getrlimit(rustix::process::Resource::Nofile)).unwrap();
        let Stdio::Terminal { master, .. } = spawned.stdio else { panic!("no PTY") };
        (spawned.pid.into(), master.into())
    }

    /// The same at 80 by 24, with everything that it shows collected.
    pub fn in_terminal(&self, line: &str) -> UserTerminal {
        let ((pid, master), shown) = (self.pty(line, 80, 24), Arc::new(Mutex::new(Vec::new())));
        let (mut screen, all) = (master.try_clone().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let Ok(count @ 1..) = std::io::Read::read(&mut screen, &mut buffer) {
                all.lock().unwrap().extend_from_slice(&buffer[..count]);
            }
        });
        UserTerminal { pid, master, shown }
    }
}

impl UserTerminal {
    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        let size = rustix::termios::Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
        rustix::termios::tcsetwinsize(&self.master, size).unwrap();
    }

    /// Waits until `text` has been written, and returns everything that has.
    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        eventually(|| {
            let shown = String::from_utf8_lossy(&self.shown.lock().unwrap()).into_owned();
            if shown.contains(text) { Ok(shown) } else { Err(format!("no {text:?} in {shown:?}")) }
        })
    }
}
