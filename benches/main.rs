//! troupe beside a bare PTY, tmux, zellij and ttyd, in one run. `cargo bench [-- WORD...]` runs the
//! workloads whose names hold one of the words, and prints tables. It installs the peers with `micromamba`.
#![allow(clippy::unwrap_used)]

mod agent;
mod callers;
mod fleet;
mod measure;
mod messages;
mod panes;
mod peers;
mod sweep;
mod table;
mod terminal;
mod text;

use table::Row;

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if words.first().is_some_and(|word| word == agent::VERB) {
        return agent::run();
    }
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    type Workload = fn() -> Vec<Row>;
    let workloads: [(&str, Workload); 9] = [
        ("echo", terminal::echo),
        ("cat", terminal::cat),
        ("flood", terminal::echo_beside_a_flood),
        ("screen", terminal::first_screen),
        ("calls", panes::calls),
        ("panes", panes::hundred),
        ("messages", messages::rate),
        ("stream", messages::stream),
        ("fleet", fleet::across),
    ];
    table::print(workloads.iter().filter(|(name, _)| is_wanted(name)).flat_map(|(_, run)| run()));
    if is_wanted("clients") {
        sweep::clients::run();
    }
    if is_wanted("sweep") {
        sweep::run();
    }
}
