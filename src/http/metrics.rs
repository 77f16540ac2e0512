//! `GET /metrics`, in Prometheus's text format. It is made from the listings, so nothing is counted while nobody asks.

use std::collections::BTreeMap;
use std::fmt::Write;

use actix_web::{HttpRequest, HttpResponse};
use troupe_protocol::command::{GetFleet, ListActors, ListBlocks, ListCalls, ListMessages};
use troupe_protocol::{ActorInfo, ActorState};

use super::Started;
use super::error::HttpError;
use super::guard::authenticate;

/// Every label's value is one of our own words.
#[derive(Default)]
struct Sheet(String);

impl Sheet {
    /// Values with the same label are summed.
    fn add(&mut self, name: &str, label: &str, values: impl IntoIterator<Item = (String, f64)>) {
        let mut sums = BTreeMap::<_, f64>::new();
        values.into_iter().for_each(|(key, value)| *sums.entry(key).or_default() += value);
        _ = writeln!(
            self.0,
            "# TYPE troupe_{name} {}",
            if name.ends_with("_total") { "counter" } else { "gauge" }
        );
        sums.iter().for_each(|(key, sum)| _ = writeln!(self.0, "troupe_{name}{{{label}=\"{key}\"}} {sum}"));
    }
}

fn flattened(actor: &ActorInfo) -> Vec<&ActorInfo> {
    actor.children.iter().flat_map(|child| [child].into_iter().chain(flattened(child))).collect()
}

pub async fn metrics(request: HttpRequest, runtime: Started) -> Result<HttpResponse, HttpError> {
    let (runtime, caller) = authenticate(&request, &runtime).await?;
    let (root, mut sheet) = (runtime.run(&caller, ListActors {}).await?, Sheet::default());
    let actors = flattened(&root);
    let by_kind = |value: fn(&ActorInfo) -> u64| {
        actors.iter().map(move |actor| (actor.kind.clone(), value(actor) as f64))
    };
    sheet.add("actors", "kind", by_kind(|_| 1));
    sheet.add("actors_failed", "kind", by_kind(|actor| (actor.state == ActorState::Failed).into()));
    sheet.add("actor_mailbox", "kind", by_kind(|actor| actor.mailbox as u64));
    // Blocks and clients come and go, and a counter must not fall.
    let lasting = || root.children.iter().filter(|actor| !actor.address.contains(':'));
    sheet.add(
        "actor_restarts_total",
        "actor",
        lasting().map(|actor| (actor.address.clone(), actor.restarts as f64)),
    );
    sheet.add(
        "actor_handled_total",
        "actor",
        lasting().map(|actor| (actor.address.clone(), actor.handled as f64)),
    );
    sheet.add("actor_restarts", "kind", by_kind(|actor| actor.restarts));
    let blocks = runtime.run(&caller, ListBlocks::default()).await?;
    sheet.add("blocks", "state", blocks.iter().map(|block| (block.state.to_string(), 1.0)));
    let messages = runtime.run(&caller, ListMessages::default()).await?;
    sheet.add(
        "messages_open",
        "state",
        messages.iter().map(|message| (message.receipt.state.to_string(), 1.0)),
    );
    let calls = runtime.run(&caller, ListCalls {}).await?.attention;
    sheet.add(
        "calls_open",
        "kind",
        calls.iter().filter(|call| call.node.is_none()).map(|call| (call.kind.to_string(), 1.0)),
    );
    let nodes = runtime.run(&caller, GetFleet {}).await?.into_iter().flat_map(|fleet| fleet.others);
    sheet.add("other_nodes", "up", nodes.map(|node| (node.is_up.to_string(), 1.0)));
    Ok(HttpResponse::Ok().content_type("text/plain; version=0.0.4").body(sheet.0))
}
