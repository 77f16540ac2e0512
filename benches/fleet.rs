//! Messages from one node to agents on another, over three NATS servers on loopback. It needs `nats-server`.

use serde_json::json;
use troupe_rig::{Nats, Troupe};

use crate::callers::Http;
use crate::measure::{interleaved, millis};
use crate::messages::{SENDERS, open_agents, send_to_all};
use crate::table::Row;

pub fn across() -> Vec<Row> {
    let nats = Nats::start(3, &[]);
    let [near, far] = ["near", "far"].map(|node| Troupe::with_config(&nats.config(node)));
    open_agents(&far);
    near.hears_of(&format!("a{}@far", SENDERS - 1));
    let [home, away] = interleaved(3, &mut [&far, &near], |troupe| send_to_all(troupe, 50));
    let [at_home, across] = interleaved(200, &mut [&far, &near].map(Http::to), |http| {
        millis(|| {
            let id = &http.call("agent.send", json!({"address": "agent:a0", "message": "hi"}))["request_id"];
            http.call("message.get", json!({"request_id": id, "wait": "answered"}))
        })
    });
    vec![
        Row::new("Messages answered a second by another node (bare: at home)", away).bare(home),
        Row::new("One message to another node and its answer, p50 ms (bare: at home)", across).bare(at_home),
    ]
}
