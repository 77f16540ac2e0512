//! troupe beside a bare PTY and tmux, in one run. `cargo bench [-- WORD]` runs the workloads whose
//! names hold the word, and prints a table. It needs `tmux` on PATH.
#![allow(clippy::unwrap_used)]

mod messages;
mod panes;
mod systems;
mod terminal;

use std::time::{Duration, Instant};

/// One figure for each system that has one.
pub struct Row {
    pub workload: String,
    pub bare: Option<f64>,
    pub tmux: Option<f64>,
    pub troupe: f64,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

pub fn millis(work: impl FnOnce()) -> f64 {
    timed(work).as_secs_f64() * 1e3
}

/// The median of each of several measurements, taken in turn so that they share the machine's moods.
pub fn interleaved<const N: usize>(rounds: usize, mut measures: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    let mut values = [const { Vec::new() }; N];
    for _ in 0..rounds {
        values.iter_mut().zip(&mut measures).for_each(|(values, measure)| values.push(measure()));
    }
    values.map(median)
}

fn main() {
    let word = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    type Workload = fn() -> Vec<Row>;
    let workloads: [(&str, Workload); 5] = [
        ("echo", terminal::echo),
        ("cat", terminal::cat),
        ("calls", panes::calls),
        ("panes", panes::hundred),
        ("messages", messages::rate),
    ];
    println!("| Workload | bare | tmux | troupe |\n|---|---|---|---|");
    let cell = |value: Option<f64>| {
        value.map_or(String::new(), |value| format!("{value:.*}", if value < 20.0 { 2 } else { 0 }))
    };
    for row in workloads.iter().filter(|(name, _)| name.contains(&word)).flat_map(|(_, run)| run()) {
        println!(
            "| {} | {} | {} | {} |",
            row.workload,
            cell(row.bare),
            cell(row.tmux),
            cell(Some(row.troupe))
        );
    }
}
