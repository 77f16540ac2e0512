//! What more clients cost, on servers that are otherwise alike.

use serde_json::json;
use troupe_rig::{Socket, Troupe};

use super::cell;
use crate::agent;
use crate::callers::Http;
use crate::measure::millis;

struct Watched {
    http: Http,
    /// They follow every status.
    pages: Vec<Socket>,
    /// They are attached to one terminal.
    viewers: Vec<Socket>,
    _troupe: Troupe,
}

impl Watched {
    fn by(clients: usize) -> Self {
        let troupe = Troupe::default();
        agent::open(&troupe, ["bot".to_owned()]);
        troupe.ok(&["run", "--name", "term", "--", "stty raw -echo; echo ready; exec cat"]);
        let sockets = |path| Vec::from_iter((0..clients).map(|_| troupe.socket(path)));
        let (mut pages, mut viewers) = (sockets("/ws"), sockets("/api/v1/blocks/term/attach"));
        pages.iter_mut().for_each(|page| drop(page.call("eventsub", json!({"event": "controllerstatus"}))));
        viewers.iter_mut().for_each(|viewer| viewer.until_text("ready"));
        Self { http: Http::to(&troupe), pages, viewers, _troupe: troupe }
    }

    fn ask(&mut self) -> f64 {
        let took = millis(|| {
            let sent = self.http.call("agent.send", json!({"address": "agent:bot", "message": "hi"}));
            self.http.call("message.get", json!({"request_id": sent["request_id"], "wait": "answered"}))
        });
        self.pages.iter_mut().for_each(|page| drop(page.call("server.status", json!({}))));
        took
    }

    fn echo(&mut self) -> f64 {
        self.viewers.iter_mut().for_each(|viewer| viewer.bytes.clear());
        millis(|| {
            self.viewers[0].press("x");
            self.viewers.iter_mut().for_each(|viewer| viewer.until_text("x"));
        })
    }
}

pub fn run() {
    let servers = &mut [1, 10, 100].map(Watched::by);
    println!("\n| 1 / 10 / 100 clients, ms | |\n|---|---|");
    println!("| Ask, while each follows every status | {} |", cell(41, servers, Watched::ask));
    println!("| A key's echo, until each has it | {} |", cell(41, servers, Watched::echo));
}
