//! A blocking connection to the server, and one HTTP exchange on it.
//!
//! A call must cost little more than starting a process, so there is no async runtime here.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt;
use troupe_actors::process::with_short_path;

/// How long a container's socket may refuse, and the pause between tries.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(20);

/// A connected socket of either kind.
pub type Stream = File;

pub(super) fn to_socket(path: &Path) -> io::Result<Stream> {
    Ok(OwnedFd::from(with_short_path(path, |path| UnixStream::connect(path))?).into())
}

/// A container's socket refuses while the server is being replaced, where the others would wait.
pub(super) fn to_socket_patiently(path: &Path) -> io::Result<Stream> {
    let began = Instant::now();
    loop {
        match to_socket(path) {
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused && began.elapsed() < PATIENCE => {
                std::thread::sleep(PAUSE)
            }
            reached => return reached,
        }
    }
}

pub(super) fn to_host(host: &str) -> io::Result<Stream> {
    let stream = TcpStream::connect(host)?;
    stream.set_nodelay(true)?;
    Ok(OwnedFd::from(stream).into())
}

/// Returns the status and the body. Past the deadline the error is `TimedOut`, and once `cancel` is
/// closed it is `ConnectionAborted`.
pub(super) fn exchange(
    mut stream: Stream,
    request: &[u8],
    deadline: Option<Instant>,
    cancel: Option<&io::PipeReader>,
) -> io::Result<(u16, Vec<u8>)> {
    if let Some(deadline) = deadline {
        let left = deadline.saturating_duration_since(Instant::now()).max(PAUSE);
        sockopt::set_socket_timeout(&stream, sockopt::Timeout::Send, Some(left))?;
    }
    // A server that refuses a request may stop reading it, and its reply says why.
    let sent = stream.write_all(request);
    let (mut response, mut buffer) = (Vec::new(), [0; 64 << 10]);
    loop {
        if deadline.is_some() || cancel.is_some() {
            let left = deadline
                .map(|deadline| Timespec::try_from(deadline.saturating_duration_since(Instant::now())));
            let mut fds = vec![PollFd::new(&stream, PollFlags::IN)];
            fds.extend(cancel.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
            if poll(&mut fds, left.transpose().map_err(io::Error::other)?.as_ref())? == 0 {
                return Err(io::ErrorKind::TimedOut.into());
            } else if fds.get(1).is_some_and(|pipe| !pipe.revents().is_empty()) {
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
        }
        match stream.read(&mut buffer)? {
            0 => return sent.and(Err(io::ErrorKind::UnexpectedEof.into())),
            count => response.extend_from_slice(&buffer[..count]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Response::new(&mut headers);
        let parsed =
            head.parse(&response).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
        let length = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let length: usize =
            length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok()).unwrap_or(0);
        if let (httparse::Status::Complete(start), Some(status)) = (parsed, head.code)
            && response.len() - start >= length
        {
            return Ok((status, response.split_off(start)));
        }
    }
}
