//! The HTTP edge. It checks who is calling, turns requests into commands, and carries WebSocket frames.

mod error;
mod guard;
mod metrics;
mod page;
mod routes;
mod sockets;

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use actix::{Arbiter, ArbiterHandle};
use actix_web::middleware::from_fn;
use actix_web::{App, HttpServer, web};
use tokio::sync::{SetOnce, mpsc};
use troupe_actors::Runtime;

use crate::failure::{Doing, Failure};
use guard::Hosts;

/// How much of a WebSocket's output is gathered for one write.
const WRITE_BUFFER_BYTES: usize = 128 << 10;

/// The runtime needs a thread of the edge to start, so requests find it here once it has.
type Started = web::Data<SetOnce<Arc<Runtime>>>;

pub struct Edge {
    /// The thread that serves the TCP sockets.
    pub thread: ArbiterHandle,
    runtime: Started,
}

impl Edge {
    /// Starts a thread for each listener, so the CLI still works when the browser's thread is stuck.
    /// Requests wait until [`Edge::serve`].
    pub async fn start(
        tcp: TcpListener,
        unix: UnixListener,
        allowed_hosts: Vec<String>,
    ) -> Result<Self, Failure> {
        let hosts = web::Data::new(Hosts::new(tcp.local_addr().doing("serve")?.ip(), allowed_hosts));
        let runtime = Started::new(SetOnce::new());
        let server = |threads: Option<mpsc::Sender<ArbiterHandle>>| {
            let (hosts, runtime) = (hosts.clone(), runtime.clone());
            let app = move || {
                threads.iter().for_each(|threads| drop(threads.try_send(Arbiter::current())));
                let app = App::new().app_data(hosts.clone()).app_data(runtime.clone());
                app.wrap(from_fn(guard::check_host_and_origin))
                    .configure(page::routes)
                    .configure(routes::routes)
            };
            // Without half-closed connections, a request whose client has gone stops waiting.
            let server = HttpServer::new(app).workers(1).disable_signals().h1_allow_half_closed(false);
            server.h1_write_buffer_size(WRITE_BUFFER_BYTES)
        };
        let (threads, mut started) = mpsc::channel(1);
        for server in [server(Some(threads)).listen(tcp), server(None).listen_uds(unix)] {
            let running = server.doing("serve")?.run();
            actix::spawn(async move {
                tracing::error!("the HTTP server ended: {:?}", running.await);
                std::process::exit(1);
            });
        }
        let thread =
            started.recv().await.ok_or_else(|| Failure::Said("the HTTP server did not start".to_owned()))?;
        Ok(Self { thread, runtime })
    }

    pub fn serve(&self, runtime: Arc<Runtime>) {
        drop(self.runtime.set(runtime));
    }
}
