//! The socket by which programs in a container reach the server. Each connection is relayed to the API's
//! own socket. Its folder is mounted, not the socket itself, so each server can bind it afresh.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;

use crate::process::with_short_path;

pub(super) const SOCKET_FILE: &str = "troupe.sock";

/// Connections at once from one container. Further ones wait.
const CONNECTIONS: usize = 64;

pub(super) fn open(dir: &Path) -> io::Result<UnixListener> {
    std::fs::create_dir_all(dir)?;
    let draft = dir.join("new.sock");
    drop(std::fs::remove_file(&draft));
    let listener = with_short_path(&draft, |path| UnixListener::bind(path))?;
    std::fs::rename(draft, dir.join(SOCKET_FILE)).map(|()| listener)
}

pub(super) async fn serve(listener: UnixListener, api: PathBuf) {
    let slots = Arc::new(Semaphore::new(CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok((mut inner, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let outer = with_short_path(&api, |path| std::os::unix::net::UnixStream::connect(path));
        actix::spawn(async move {
            if let Ok(mut outer) =
                outer.and_then(|outer| outer.set_nonblocking(true).and_then(|()| UnixStream::from_std(outer)))
            {
                drop(tokio::io::copy_bidirectional(&mut inner, &mut outer).await);
            }
            drop(slot);
        });
    }
}
