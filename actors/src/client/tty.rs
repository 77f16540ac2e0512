//! A terminal that `troupe attach` lends, so that a key and its echo do not pass through that process.
//!
//! The socket stays, for notices. Keys that mean something to `attach` are handed back over it, and no more
//! are read until it has answered, so that their order is kept.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

use actix::ArbiterHandle;
use bytes::Bytes;
use futures_util::FutureExt;
use rustix::fs::{Mode, OFlags};
use tokio::io::Interest;
use tokio::sync::{Notify, mpsc};
use troupe_protocol::{Error, ErrorCode, TAKE_OVER, control_key_at};

use super::{Client, Frame, OUTGOING_FRAMES};
use crate::process::watch;

/// Tells a terminal from one of the same name in another namespace.
pub fn identity(tty: impl std::os::fd::AsFd) -> io::Result<String> {
    let stat = rustix::fs::fstat(tty)?;
    Ok(format!("{}.{}", stat.st_dev, stat.st_ino))
}

pub(super) fn open(path: &Path, expected: Option<&str>) -> Result<OwnedFd, Error> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let is_it = |tty: &OwnedFd| rustix::termios::isatty(tty) && identity(tty).ok().as_deref() == expected;
    let tty = rustix::fs::open(path, flags, Mode::empty()).ok().filter(is_it);
    tty.ok_or_else(|| Error::new(ErrorCode::Unsupported, "the server cannot open that terminal"))
}

/// Puts the terminal between a client and its socket.
pub(super) fn lend(
    tty: OwnedFd,
    detach_key: u8,
    thread: &ArbiterHandle,
    (mut client, mut frames): (Client, mpsc::Receiver<Frame>),
) -> (Client, mpsc::Receiver<Frame>) {
    let (out, outgoing) = mpsc::channel(OUTGOING_FRAMES);
    let (hand_in, answered) = (client.hand_in.clone(), Arc::new(Notify::new()));
    let (from_socket, answer) = (hand_in.clone(), answered.clone());
    client.hand_in = Arc::new(move |frame| {
        // `attach` answers the keys that it was handed back with a binary frame.
        let answer = matches!(frame, Frame::Binary(_)).then(|| answer.clone());
        from_socket(frame).map(move |()| answer.iter().for_each(|answer| answer.notify_waiters())).boxed()
    });
    thread.spawn(async move {
        let Ok(tty) = watch(tty) else { return };
        let keys_in = async {
            let mut buffer = vec![0; 16 << 10];
            loop {
                let mut readable = tty.readable().await.ok()?;
                let Ok(count) = readable.try_io(|tty| Ok(rustix::io::read(tty, &mut buffer[..])?)) else {
                    continue;
                };
                let keys = Bytes::copy_from_slice(&buffer[..count.ok().filter(|count| *count > 0)?]);
                if keys == [TAKE_OVER][..] || control_key_at(&keys, detach_key).is_some() {
                    let answered = answered.notified();
                    out.send(Frame::Binary(keys)).await.ok()?;
                    answered.await;
                } else {
                    hand_in(Frame::Binary(keys)).await;
                }
            }
        };
        let screen_out = async {
            loop {
                match frames.recv().await? {
                    Frame::Binary(mut bytes) => {
                        while !bytes.is_empty() {
                            let write = |tty: &OwnedFd| Ok(rustix::io::write(tty, &bytes)?);
                            drop(bytes.split_to(tty.async_io(Interest::WRITABLE, write).await.ok()?));
                        }
                    }
                    notice => out.send(notice).await.ok()?,
                }
            }
        };
        let _: Option<()> = tokio::select! {
            biased;
            () = out.closed() => None,
            end = keys_in => end,
            end = screen_out => end,
        };
    });
    (client, outgoing)
}
