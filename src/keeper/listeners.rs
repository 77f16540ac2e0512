//! The three sockets: TCP and Unix for the server's clients, and one for the keeper's own.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::rc::Rc;

use troupe_actors::process::with_short_path;

use crate::failure::{Doing, Failure};
use crate::home::Home;

const DEFAULT_PORT: u16 = 7878;

/// A browser keeps its token for one port, so the port that was used is tried first next time.
const PORT_FILE: &str = "port";

/// Clients wait in this queue while the server is being replaced.
const BACKLOG: i32 = 4_096;

pub(super) struct Listeners {
    pub url: String,
    /// The server's two: TCP, then Unix.
    pub servers: Rc<[OwnedFd]>,
    pub keeper: tokio::net::UnixListener,
}

pub(super) fn bind_tcp(home: &Home, listen: Option<&str>) -> Result<TcpListener, Failure> {
    if let Some(address) = listen {
        return TcpListener::bind(address)
            .doing(format_args!("listen on {address} (an address is HOST:PORT)"));
    }
    let remembered =
        fs::read_to_string(home.dir.join(PORT_FILE)).ok().and_then(|port| port.trim().parse().ok());
    let ports = remembered.into_iter().chain([DEFAULT_PORT, 0]);
    let addresses: Vec<_> = ports.map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect();
    TcpListener::bind(&addresses[..]).doing("listen on 127.0.0.1")
}

impl Listeners {
    /// The caller holds the home's lock, so any socket files there are a dead keeper's.
    pub fn open(home: &Home, tcp: TcpListener, remember_port: bool) -> Result<Self, Failure> {
        let mut address = tcp.local_addr().doing("read the listening address")?;
        if address.ip().is_unspecified() {
            address.set_ip(IpAddr::V4(Ipv4Addr::LOCALHOST));
        }
        if remember_port {
            home.write(PORT_FILE, &address.port().to_string())?;
        }
        rustix::net::listen(&tcp, BACKLOG).doing("listen")?;
        // Connections inherit this, so a browser that vanishes is noticed without a timer of ours.
        rustix::net::sockopt::set_socket_keepalive(&tcp, true).doing("listen")?;
        drop(fs::remove_file(home.dir.join(super::server::FILE)));
        let keeper = tokio::net::UnixListener::from_std(bind_unix(&home.keeper_socket())?).doing("listen")?;
        let servers = [tcp.into(), bind_unix(&home.api_socket())?.into()].into();
        Ok(Self { url: format!("http://{address}"), servers, keeper })
    }
}

fn bind_unix(path: &Path) -> Result<UnixListener, Failure> {
    drop(fs::remove_file(path));
    with_short_path(path, |path| UnixListener::bind(path))
        .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
        .doing(format_args!("listen on {}", path.display()))
}
