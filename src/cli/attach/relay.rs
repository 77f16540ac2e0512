//! Relays between this terminal and a block's, across restarts of the server.
//!
//! Where it can, it lends the terminal to the server, which then reads and writes it itself. The socket
//! then carries only notices, and the keys that mean something here.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use troupe_protocol::{
    AttachControl, AttachNotice, BlockId, Error, ErrorCode, TAKE_OVER, control_key_at, limits,
};
use tungstenite::{Message, WebSocket};

use super::tty::{self, RawTerminal};
use crate::cli::support::{Client, Stream, control, on_signals, terminal_size, would_block};
use crate::config::DetachKey;
use crate::failure::{Doing, Failure};

/// Frames shown before the keyboard is looked at again, so that Ctrl-C gets through a flood.
const FRAMES_PER_TURN: usize = 8;

/// An amber cursor and a title say that an agent holds the input, and leave the screen as it is.
const LEASE_TAKEN: &str = "\x1b]12;#e69500\x1b\\\x1b[22;0t\x1b]2;an agent is typing: Ctrl-T takes over\x1b\\";
const LEASE_ENDED: &str = "\x1b]112\x1b\\\x1b[23;0t";

/// Drawn over the top line when keys are refused. The repaint at the end of the lease removes it.
const LEASE_BANNER: &str =
    "\x1b7\x1b[H\x1b[0;7m an agent is typing: Ctrl-T takes over, Ctrl-C interrupts \x1b[K\x1b8";

/// Says that keys were refused.
const BELL: &[u8] = b"\x07";

pub enum End {
    Detached,
    Exited(Option<i32>),
    Closed,
    Refused(Error),
    Disconnected,
}

/// What a turn at showing frames left.
enum Frames {
    AllShown,
    MoreMayWait,
    Ended(End),
}

pub struct Relay {
    terminal: RawTerminal,
    read_only: bool,
    /// An agent holds the input.
    is_leased: bool,
    has_banner: bool,
    /// Typed while there was no connection.
    unsent: Vec<u8>,
    detach_key: u8,
    /// The options that lend this terminal to the server. None if it cannot be lent, or was refused.
    loan: Option<String>,
    resized: UnixStream,
    ended: UnixStream,
}

impl Relay {
    pub fn new(DetachKey(detach_key): DetachKey, read_only: bool) -> io::Result<Self> {
        // SIGTSTP detaches too: with us only stopped, the server would go on reading keys meant for the shell.
        let (resized, ended) =
            (on_signals(&[SIGWINCH])?, on_signals(&[SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP])?);
        Ok(Self {
            read_only,
            is_leased: false,
            has_banner: false,
            unsent: Vec::new(),
            detach_key,
            loan: tty::loan(detach_key).filter(|_| !read_only),
            resized,
            ended,
            terminal: RawTerminal::enter()?,
        })
    }

    pub fn stay_attached(mut self, client: &Client, block: BlockId) -> Result<End, Failure> {
        let mut history = true;
        loop {
            let size = terminal_size()
                .map_or(String::new(), |size| format!("&rows={}&cols={}", size.rows, size.cols));
            // Keys that wait here must not be overtaken by those that the server reads.
            let loan = self.loan.clone().filter(|_| self.unsent.is_empty()).unwrap_or_default();
            let options = format!("readonly={}&history={history}{size}{loan}", self.read_only);
            let connected = self.connect(client, format!("/api/v1/blocks/{block}/attach?{options}"));
            let Some(socket) = connected.doing("use the terminal")? else { return Ok(End::Detached) };
            // The server may be unable to open this terminal, so a refusal is tried again without the loan.
            if socket.as_ref().is_err_and(|failure| matches!(failure, Failure::Refused(_)))
                && self.loan.take().is_some()
            {
                continue;
            }
            history = false;
            let (mut socket, is_lent) = (socket?, !loan.is_empty());
            let end = self.relay(&mut socket, is_lent).doing("use the terminal")?;
            if is_lent {
                take_back(socket);
            }
            drop(self.show_lease(false));
            if !matches!(end, End::Disconnected) {
                return Ok(end);
            }
        }
    }

    /// None if the person leaves first. Other keys typed meanwhile are sent once there is a connection.
    fn connect(
        &mut self,
        client: &Client,
        path: String,
    ) -> io::Result<Option<Result<WebSocket<Stream>, Failure>>> {
        let (client, (done, running)) = (client.clone(), UnixStream::pair()?);
        let attempt = std::thread::spawn(move || {
            let _running = running;
            client.websocket(&path)
        });
        let (stdin, mut keys) = (rustix::stdio::stdin(), [0; 4 << 10]);
        loop {
            let mut fds = [stdin, self.ended.as_fd(), done.as_fd()]
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
            rustix::io::retry_on_intr(|| poll(&mut fds, None))?;
            let [_, ended, is_done] = fds.map(|fd| !fd.revents().is_empty());
            if is_done {
                return Ok(attempt.join().ok());
            }
            let count = if ended { 0 } else { rustix::io::read(stdin, &mut keys).unwrap_or(0) };
            if count == 0 || self.detach_at(&keys[..count]).is_some() {
                return Ok(None);
            }
            if self.unsent.len() + count > limits::TERMINAL_INPUT_BYTES {
                self.terminal.show(BELL)?
            } else {
                self.unsent.extend(&keys[..count])
            }
        }
    }

    fn detach_at(&self, keys: &[u8]) -> Option<usize> {
        control_key_at(keys, self.detach_key)
    }

    /// Returns whether the person detached. It always sends a frame, which a lent terminal waits for.
    fn send_keys(&self, keys: &[u8], socket: &mut WebSocket<Stream>) -> bool {
        let detached_at = self.detach_at(keys);
        let mut typed = &keys[..detached_at.unwrap_or(keys.len())];
        if typed == [TAKE_OVER] && self.is_leased && !self.read_only {
            control(socket, &AttachControl::Takeover {});
            typed = &[];
        }
        if !self.read_only {
            // A frame that cannot be written yet is kept for the next flush.
            drop(socket.send(Message::binary(typed.to_vec())));
        }
        detached_at.is_some()
    }

    fn show_lease(&mut self, held: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.is_leased, held) == held {
            return Ok(());
        }
        self.terminal.show(if held { LEASE_TAKEN } else { LEASE_ENDED }.as_bytes())
    }

    fn relay(&mut self, socket: &mut WebSocket<Stream>, is_lent: bool) -> io::Result<End> {
        rustix::io::ioctl_fionbio(socket.get_ref(), true)?;
        if !self.read_only {
            std::mem::take(&mut self.unsent)
                .chunks(16 << 10)
                .for_each(|keys| drop(socket.write(Message::binary(keys.to_vec()))));
        }
        let (mut keys, mut may_have_frames) = ([0; 16 << 10], true);
        loop {
            let is_flushed = match socket.flush() {
                Ok(()) => true,
                Err(error) if would_block(&error) => false,
                Err(_) => return Ok(End::Disconnected),
            };
            // Keys stay in the terminal's own buffer while the socket is full.
            let (keyboard, outward) = if is_flushed {
                (if is_lent { PollFlags::empty() } else { PollFlags::IN }, PollFlags::empty())
            } else {
                (PollFlags::empty(), PollFlags::OUT)
            };
            let stdin = rustix::stdio::stdin();
            let mut fds = [
                PollFd::new(&stdin, keyboard),
                PollFd::new(socket.get_ref(), PollFlags::IN | outward),
                PollFd::new(&self.resized, PollFlags::IN),
                PollFd::new(&self.ended, PollFlags::IN),
            ];
            match poll(&mut fds, may_have_frames.then_some(&Default::default())) {
                Err(Errno::INTR) => continue,
                polled => polled?,
            };
            let [typed, received, resized, ended] = fds.map(|fd| !fd.revents().is_empty());
            if resized {
                self.resized.read(&mut keys).map(drop)?;
                terminal_size().into_iter().for_each(|size| control(socket, &AttachControl::Resize(size)));
            }
            if typed {
                let count = rustix::io::read(stdin, &mut keys).unwrap_or(0);
                if count == 0 || self.send_keys(&keys[..count], socket) {
                    return Ok(End::Detached);
                }
            }
            if ended {
                return Ok(End::Detached);
            }
            if received || may_have_frames {
                match self.show_frames(socket, is_lent)? {
                    Frames::AllShown => may_have_frames = false,
                    Frames::MoreMayWait => may_have_frames = true,
                    Frames::Ended(end) => return Ok(end),
                }
            }
        }
    }

    fn show_frames(&mut self, socket: &mut WebSocket<Stream>, is_lent: bool) -> io::Result<Frames> {
        for _ in 0..FRAMES_PER_TURN {
            match socket.read() {
                Ok(Message::Binary(keys)) if is_lent => {
                    if self.send_keys(&keys, socket) {
                        return Ok(Frames::Ended(End::Detached));
                    }
                }
                Ok(Message::Binary(bytes)) => self.terminal.show(&bytes)?,
                Ok(Message::Text(notice)) => match serde_json::from_str(&notice) {
                    Ok(AttachNotice::Exit { code }) => return Ok(Frames::Ended(End::Exited(code))),
                    Ok(AttachNotice::Closed {}) => return Ok(Frames::Ended(End::Closed)),
                    Ok(AttachNotice::Lease { held }) => {
                        self.show_lease(held)?;
                        if !held && std::mem::take(&mut self.has_banner) {
                            control(socket, &AttachControl::Repaint {})
                        }
                    }
                    Ok(AttachNotice::Error(error))
                        if error.code == ErrorCode::Leased && self.is_leased && !self.has_banner =>
                    {
                        self.has_banner = true;
                        self.terminal.show(&[BELL, LEASE_BANNER.as_bytes()].concat())?
                    }
                    Ok(AttachNotice::Error(error))
                        if matches!(error.code, ErrorCode::Leased | ErrorCode::Busy) =>
                    {
                        self.terminal.show(BELL)?
                    }
                    Ok(AttachNotice::Error(error)) => return Ok(Frames::Ended(End::Refused(error))),
                    Ok(AttachNotice::Resize(_) | AttachNotice::Skipped { .. }) | Err(_) => {}
                },
                Ok(_) => {}
                Err(error) if would_block(&error) => return Ok(Frames::AllShown),
                Err(_) => return Ok(Frames::Ended(End::Disconnected)),
            }
        }
        Ok(Frames::MoreMayWait)
    }
}

/// Waits a moment for the server to let go of the terminal, which it does before it closes the socket.
fn take_back(mut socket: WebSocket<Stream>) {
    let second = rustix::event::Timespec { tv_sec: 1, tv_nsec: 0 };
    drop(socket.close(None));
    loop {
        match socket.read() {
            Ok(_) => {}
            Err(error)
                if would_block(&error)
                    && poll(&mut [PollFd::new(socket.get_ref(), PollFlags::IN)], Some(&second)) == Ok(1) => {}
            Err(_) => return,
        }
    }
}
