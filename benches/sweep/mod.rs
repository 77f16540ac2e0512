//! Every operation through every interface that offers it, on a small server, a large one, and a tenth of that.
//!
//! With `SWEEP=WORD,WORD` it has only the rows whose names hold one of those.

pub mod clients;
mod script;
mod server;

use std::process::Command;

use serde_json::json;

use crate::callers::Http;
use crate::measure::{interleaved, median, millis};
use crate::panes;
use crate::table::figure;
use script::{Interface, Operation};
use server::Server;

const SIZES: [usize; 3] = [1, 100, 1_000];

fn figures(values: [f64; 3]) -> String {
    values.map(figure).join(" / ")
}

fn cell<T>(rounds: usize, servers: &mut [T; 3], measure: impl FnMut(&mut T) -> f64) -> String {
    figures(interleaved(rounds, servers, measure))
}

fn is_wanted(name: &str) -> bool {
    std::env::var("SWEEP").ok().is_none_or(|words| words.split(',').any(|word| name.contains(word)))
}

/// Starts itself again beside a Docker engine of its own, which needs root.
pub fn run() {
    if std::env::var_os("ENGINE_DIR").is_some() {
        return sweep(&mut SIZES.map(Server::of_size));
    }
    let with_docker = || {
        let mut command = Command::new("tests/containers/with-docker");
        command.env("ENGINE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/engine"));
        command
    };
    assert!(with_docker().arg("--install").status().unwrap().success());
    assert!(with_docker().arg(std::env::current_exe().unwrap()).arg("sweep").status().unwrap().success());
}

fn sweep(servers: &mut [Server; 3]) {
    println!("\n| Small / a tenth / large, ms | CLI | HTTP | WebSocket | MCP |\n|---|---|---|---|---|");
    for operation in Operation::all().filter(|operation| is_wanted(operation.name)) {
        let cells =
            [Interface::Cli, Interface::Http, Interface::WebSocket, Interface::Mcp].map(|interface| {
                let steps = operation.steps(interface)?;
                let mut once = |server: &mut Server| millis(|| server.run(interface, steps));
                let is_slow = servers.each_mut().map(&mut once).iter().all(|took| *took > 80.0);
                Some(cell(if is_slow { 5 } else { 15 }, servers, once))
            });
        println!("| {} | {} |", operation.name, cells.map(Option::unwrap_or_default).join(" | "));
    }
    if is_wanted("The page") {
        page(servers);
    }
    if is_wanted("The whole server") {
        whole_server(servers);
    }
}

fn page(servers: &mut [Server; 3]) {
    let visit = |server: &Server| {
        let link = Http::to(&server.troupe).call("admin.signin", json!({}));
        let mut script = Command::new("node");
        let output = script.args(["benches/sweep/page.js", link["url"].as_str().unwrap()]).output().unwrap();
        serde_json::from_slice::<Vec<(String, f64)>>(&output.stdout)
            .unwrap_or_else(|_| panic!("the page needs `npm ci` and chromium: {output:?}"))
    };
    let rounds = [(); 3].map(|()| servers.each_ref().map(visit));
    println!("\n| The page: small / a tenth / large, ms | |\n|---|---|");
    for (step, (name, _)) in rounds[0][0].iter().enumerate() {
        let medians = [0, 1, 2].map(|size| median(rounds.iter().map(|round| round[size][step].1)));
        println!("| {name} | {} |", figures(medians));
    }
}

fn whole_server(servers: &mut [Server; 3]) {
    println!("\n| The whole server: small / a tenth / large, ms | |\n|---|---|");
    let mut row =
        |what, measure: fn(&mut Server) -> f64| println!("| {what} | {} |", cell(3, servers, measure));
    row("`/metrics`", |server| millis(|| server.http.request("GET /metrics", "")));
    row("`kill -9` to the next echo", |server| panes::kill_to_echo(&server.troupe, "term"));
    row("`server restart`", |server| millis(|| server.troupe.ok(&["server", "restart"])));
    row("A cold start, to the end of `troupe ls --no-stats`", |server| {
        server.troupe.ok(&["server", "stop"]);
        millis(|| server.troupe.ok(&["ls", "--no-stats"]))
    });
    row("`export`", |server| {
        server.troupe.ok(&["server", "stop"]);
        drop(std::fs::remove_file(server.troupe.work().join("export")));
        millis(|| server.troupe.ok(&["export", "export"]))
    });
    row("`import`", |server| {
        let (empty, file) = (troupe_rig::Troupe::default(), server.troupe.work().join("export"));
        millis(|| empty.ok(&["import", file.to_str().unwrap()]))
    });
}
