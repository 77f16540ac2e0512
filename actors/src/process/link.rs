//! One line of JSON over a Unix socket, with descriptors: how the keeper is spoken to, and how it replies.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use serde::Serialize;
use tokio::io::Interest;
use tokio::net::UnixStream;

/// Holds a frame with the largest message or tool input in it, escaped twice.
const LINE_BYTES: usize = 128 << 20;

const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

pub async fn send(stream: &UnixStream, value: &impl Serialize, fds: &[OwnedFd]) -> io::Result<()> {
    let fds: Vec<_> = fds.iter().map(AsFd::as_fd).collect();
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    let mut sent = 0;
    while sent < line.len() {
        let write = || {
            let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
            let mut control = SendAncillaryBuffer::new(&mut space);
            if sent == 0 && !fds.is_empty() {
                control.push(SendAncillaryMessage::ScmRights(&fds));
            }
            Ok(rustix::net::sendmsg(
                stream,
                &[IoSlice::new(&line[sent..])],
                &mut control,
                SendFlags::NOSIGNAL,
            )?)
        };
        sent += stream.async_io(Interest::WRITABLE, write).await?;
    }
    Ok(())
}

/// A line that its sender did not finish is an error, so a killed sender is never half obeyed.
pub async fn receive(stream: &UnixStream) -> io::Result<(Vec<u8>, Vec<OwnedFd>)> {
    let (mut line, mut fds) = (Vec::new(), Vec::new());
    while line.last() != Some(&b'\n') {
        let read = || {
            let (mut buffer, mut space) = ([0; 16 << 10], [MaybeUninit::uninit(); DESCRIPTOR_SPACE]);
            let mut control = RecvAncillaryBuffer::new(&mut space);
            let parts = &mut [IoSliceMut::new(&mut buffer)];
            let count = rustix::net::recvmsg(stream, parts, &mut control, RecvFlags::CMSG_CLOEXEC)?.bytes;
            for message in control.drain() {
                if let RecvAncillaryMessage::ScmRights(received) = message {
                    fds.extend(received);
                }
            }
            line.extend_from_slice(&buffer[..count]);
            Ok(count)
        };
        if stream.async_io(Interest::READABLE, read).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if line.len() > LINE_BYTES {
            return Err(io::Error::other(format!("a line is over {LINE_BYTES} bytes")));
        }
    }
    Ok((line, fds))
}
