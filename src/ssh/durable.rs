//! A terminal whose process troupe on the far side owns. The link is a cursor on that block's log, and can be made again.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGTERM, SIGWINCH};
use troupe_actors::block::remote::{DETACH_FILE, Orders, SESSION_FILE};
use troupe_protocol::command::OpenBlock;
use troupe_protocol::{AttachControl, AttachNotice, BlockId, ErrorCode, Meta};
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

use super::far::{Greeting, MARK, VERB, Wish};
use super::{Purpose, for_sh, install, note, ssh};
use crate::cli::{control, on_signals, terminal_size, would_block};
use crate::failure::{Doing, Failure};

/// Seconds before each attempt to connect again. The last is repeated for ever.
const PAUSES: [u64; 5] = [1, 2, 5, 10, 30];

/// What ssh says when trying again would only ask the person again, or lock them out.
const REFUSALS: [&str; 3] =
    ["Permission denied (", "Host key verification failed", "Too many authentication failures"];

/// How long a terminal that is closed without a link waits for one, to end the far process.
const LAST_TRY: Duration = Duration::from_secs(3);

/// What a login script may print before the greeting.
const PREAMBLE_BYTES: u64 = 1 << 20;

/// The far block's name and how much of its log has been shown. The file is there from the first contact to the end.
struct Session {
    name: String,
    offset: u64,
    file: Option<File>,
}

impl Session {
    fn find(orders: &Orders) -> Self {
        let path = orders.dir.join(SESSION_FILE);
        let stored = fs::read_to_string(&path).ok().and_then(|text| {
            let (name, offset) = text.split_once(' ')?;
            Some(Self {
                name: name.to_owned(),
                offset: offset.parse().ok()?,
                file: File::options().write(true).open(path).ok(),
            })
        });
        stored.unwrap_or_else(|| Self {
            name: format!("ssh-{}", BlockId::random().short()),
            offset: 0,
            file: None,
        })
    }

    fn move_to(&mut self, offset: u64) -> io::Result<()> {
        self.offset = offset;
        self.file
            .iter()
            .try_for_each(|file| file.write_all_at(format!("{} {offset:020}", self.name).as_bytes(), 0))
    }
}

/// A running ssh, which is killed when this is dropped.
struct Link(Child);

impl Drop for Link {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

enum End {
    Exited(Option<i32>),
    /// troupe is not there. With the host's platform.
    Missing(String),
    Dropped(String),
    Refused(String),
    /// We were told to end.
    Signalled,
}

struct Bridge<'a> {
    orders: &'a Orders,
    meta: &'a Meta,
    session: Session,
    /// Attempts to connect that have failed in a row.
    failures: usize,
    /// We were told to end, and connect only to end the far process.
    is_last_try: bool,
    keeper: Option<rustix::process::Pid>,
    resized: UnixStream,
    ended: UnixStream,
}

pub(super) enum Held {
    /// The program has ended, or we were told to.
    Done,
    /// With why the terminal cannot be durable.
    Impossible(String),
}

pub(super) fn hold(orders: &Orders, meta: &Meta) -> Result<Held, Failure> {
    drop(fs::remove_file(orders.dir.join(DETACH_FILE)));
    let (resized, ended) = (on_signals(&[SIGWINCH]), on_signals(&[SIGTERM, SIGHUP]));
    let (resized, ended) = (resized.doing("watch for signals")?, ended.doing("watch for signals")?);
    let keeper = rustix::process::getppid();
    let mut bridge = Bridge {
        orders,
        meta,
        session: Session::find(orders),
        failures: 0,
        is_last_try: false,
        keeper,
        resized,
        ended,
    };
    let outcome = bridge.stay_connected();
    if !bridge.is_detaching() {
        drop(fs::remove_file(orders.dir.join(SESSION_FILE)));
    }
    outcome
}

impl Bridge<'_> {
    /// The server is stopping or the keeper has died, which is no reason to end the far process.
    fn is_detaching(&self) -> bool {
        self.orders.dir.join(DETACH_FILE).exists() || rustix::process::getppid() != self.keeper
    }

    fn stay_connected(&mut self) -> Result<Held, Failure> {
        let (host, mut may_install) = (&self.orders.destination, true);
        loop {
            match self.connect()? {
                End::Exited(Some(0)) | End::Signalled => return Ok(Held::Done),
                _ if self.is_last_try => return Ok(Held::Done),
                End::Exited(Some(code)) => return Err(Failure::Status(code as u8)),
                End::Exited(None) => return Err(Failure::Said(format!("it was ended on {host}"))),
                End::Missing(platform) if std::mem::take(&mut may_install) && self.session.file.is_none() => {
                    if let Some(why) = install::offer(self.orders, &platform)? {
                        return Ok(Held::Impossible(why));
                    }
                }
                End::Missing(_) => return Err(Failure::Said(format!("troupe is no longer on {host}"))),
                End::Dropped(why) if self.session.file.is_some() => {
                    if self.failures == 0 {
                        note(&format!("the link to {host} is down, and it goes on running there; {why}"));
                    }
                    let pause = Duration::from_secs(PAUSES[self.failures.min(PAUSES.len() - 1)]);
                    self.failures += 1;
                    if self.is_told_to_end(None, Some(pause)) && self.is_detaching() {
                        return Ok(Held::Done);
                    }
                }
                End::Dropped(why) | End::Refused(why) => {
                    let left = self
                        .session
                        .file
                        .as_ref()
                        .map(|_| format!("; `troupe ls` there may still list {}", self.session.name));
                    return Err(Failure::Said(format!(
                        "cannot use {host}: {why}{}",
                        left.unwrap_or_default()
                    )));
                }
            }
        }
    }

    /// Waits until a signal tells us to end, `link` has something to read, or `most` has passed.
    fn is_told_to_end(&self, link: Option<&UnixStream>, most: Option<Duration>) -> bool {
        let mut fds: Vec<_> =
            [&self.ended].into_iter().chain(link).map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let most = most.and_then(|most| Timespec::try_from(most).ok());
        rustix::io::retry_on_intr(|| poll(&mut fds, most.as_ref())).is_err() || !fds[0].revents().is_empty()
    }

    fn connect(&mut self) -> Result<End, Failure> {
        let script = format!(
            r#"command -v troupe >/dev/null && exec troupe {VERB}; echo; echo '{MARK}{{"missing": "'$(uname -sm)'"}}'"#
        );
        let (mut ours, theirs) = UnixStream::pair().doing("run ssh")?;
        let (mut complaints, stderr) = UnixStream::pair().doing("run ssh")?;
        let [output, input, stderr] =
            [theirs.try_clone().doing("run ssh")?, theirs, stderr].map(|end| Stdio::from(OwnedFd::from(end)));
        let link = Link(
            ssh(self.orders, Purpose::Link, &for_sh(&script))?
                .stdin(input)
                .stdout(output)
                .stderr(stderr)
                .spawn()
                .doing("run ssh")?,
        );
        let block = OpenBlock {
            name: self.session.name.parse().ok(),
            meta: self.meta.clone(),
            termsize: terminal_size(),
            ..OpenBlock::default()
        };
        drop(writeln!(ours, "{}", serde_json::json!(Wish { block, resumes: self.session.file.is_some() })));
        self.is_last_try = self.is_told_to_end(Some(&ours), None);
        if self.is_last_try && self.is_detaching() {
            return Ok(End::Signalled);
        }
        ours.set_read_timeout(self.is_last_try.then_some(LAST_TRY)).doing("run ssh")?;
        let greeting = greeting(&ours);
        ours.set_read_timeout(None).doing("run ssh")?;
        let was_let_in = greeting.is_some();
        let end = match greeting {
            Some(Greeting::Ready { block, token }) => {
                self.attach(ours, block, &token).doing("use the terminal")?
            }
            Some(Greeting::Missing(platform)) => Some(End::Missing(platform)),
            Some(Greeting::Refused(why)) => Some(End::Refused(why)),
            None => None,
        };
        Ok(end.unwrap_or_else(|| {
            // A jump host's ssh may hold stderr open, so its end is not waited for.
            let mut said = Vec::new();
            drop(
                complaints
                    .set_read_timeout(Some(Duration::from_millis(200)))
                    .and_then(|()| complaints.read_to_end(&mut said)),
            );
            drop(link);
            let said = String::from_utf8_lossy(&said);
            let why =
                said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("ssh has ended").to_owned();
            if !was_let_in && REFUSALS.iter().any(|words| said.contains(words)) {
                End::Refused(why)
            } else {
                End::Dropped(why)
            }
        }))
    }

    /// None if the link is lost.
    fn attach(&mut self, link: UnixStream, block: BlockId, token: &str) -> io::Result<Option<End>> {
        if self.session.file.is_none() {
            self.session.file = Some(File::create(self.orders.dir.join(SESSION_FILE))?);
            self.session.move_to(0)?;
        }
        let mut modes = tcgetattr(stdin())?;
        modes.make_raw();
        tcsetattr(stdin(), OptionalActions::Now, &modes)?;
        let size =
            terminal_size().map_or(String::new(), |size| format!("&rows={}&cols={}", size.rows, size.cols));
        let uri = format!("ws://localhost/api/v1/blocks/{block}/attach?from={}{size}", self.session.offset);
        let request = ClientRequestBuilder::new(uri.parse().map_err(io::Error::other)?);
        let Ok((mut socket, _)) =
            tungstenite::client(request.with_header("Authorization", format!("Bearer {token}")), link)
        else {
            return Ok(None);
        };
        if std::mem::take(&mut self.failures) > 0 {
            note(&format!("the link to {} is back", self.orders.destination));
        }
        socket.get_ref().set_nonblocking(true)?;
        let end = self.relay(&mut socket);
        if !matches!(end, Ok(None)) && !self.is_detaching() {
            control(&mut socket, &AttachControl::Close {});
            socket.get_ref().set_nonblocking(false)?;
            socket.get_ref().set_read_timeout(Some(Duration::from_secs(2)))?;
            drop(socket.flush());
            // A second signal must not cut this short, or ssh is ended before it has passed that on.
            let is_signal = |error| matches!(error, tungstenite::Error::Io(error) if error.kind() == io::ErrorKind::Interrupted);
            while socket.read().map_or_else(is_signal, |message| !message.is_close()) {}
        }
        end
    }

    fn relay(&mut self, socket: &mut WebSocket<UnixStream>) -> io::Result<Option<End>> {
        let (mut keys, mut may_have_frames) = ([0; 16 << 10], true);
        loop {
            // Keys stay in the terminal's own buffer while the link is full or down.
            let (keyboard, outward) = match socket.flush() {
                Ok(()) => (PollFlags::IN, PollFlags::empty()),
                Err(error) if would_block(&error) => (PollFlags::empty(), PollFlags::OUT),
                Err(_) => return Ok(None),
            };
            let watched = [
                (stdin(), keyboard),
                (self.resized.as_fd(), PollFlags::IN),
                (self.ended.as_fd(), PollFlags::IN),
                (socket.get_ref().as_fd(), PollFlags::IN | outward),
            ];
            let mut fds = watched.map(|(fd, flags)| PollFd::from_borrowed_fd(fd, flags));
            rustix::io::retry_on_intr(|| poll(&mut fds, may_have_frames.then_some(&Timespec::default())))?;
            let [typed, resized, ended, _] = fds.map(|fd| !fd.revents().is_empty());
            match typed.then(|| rustix::io::read(stdin(), &mut keys).unwrap_or(0)) {
                _ if ended => return Ok(Some(End::Signalled)),
                Some(0) => return Ok(Some(End::Signalled)),
                Some(count) => drop(socket.write(Message::binary(keys[..count].to_vec()))),
                None => {}
            }
            if resized {
                self.resized.read(&mut keys).map(drop)?;
                terminal_size().into_iter().for_each(|size| control(socket, &AttachControl::Resize(size)));
            }
            let frame = socket.read();
            may_have_frames = frame.is_ok();
            match frame {
                Ok(Message::Binary(bytes)) => {
                    io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())?;
                    self.session.move_to(self.session.offset + bytes.len() as u64)?;
                }
                Ok(Message::Text(notice)) => match serde_json::from_str(&notice) {
                    Ok(AttachNotice::Exit { code }) => return Ok(Some(End::Exited(code))),
                    Ok(AttachNotice::Closed {}) => return Ok(Some(End::Exited(None))),
                    Ok(AttachNotice::Skipped { to }) => {
                        note(&format!(
                            "{} bytes of output were no longer kept there",
                            to.saturating_sub(self.session.offset)
                        ));
                        self.session.move_to(to)?;
                    }
                    Ok(AttachNotice::Error(error)) if error.code == ErrorCode::Busy => note(&error.message),
                    _ => {}
                },
                Err(error) if !would_block(&error) => return Ok(None),
                _ => {}
            }
        }
    }
}

/// Reads no further than its line.
fn greeting(link: &UnixStream) -> Option<Greeting> {
    let mut lines = io::BufRead::split(io::BufReader::with_capacity(1, link.take(PREAMBLE_BYTES)), b'\n')
        .map_while(Result::ok);
    lines.find_map(|line| serde_json::from_slice(line.strip_prefix(MARK.as_bytes())?).ok())
}
