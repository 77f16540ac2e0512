//! The comparison's table.

use std::ops::{Bound, RangeBounds};

#[derive(Default)]
pub struct Row {
    pub workload: String,
    pub bare: Option<f64>,
    /// tmux, zellij and ttyd.
    pub peers: [Option<f64>; 3],
    pub troupe: f64,
    pub targets: Vec<String>,
}

impl Row {
    pub fn new(workload: impl Into<String>, troupe: f64) -> Self {
        Self { workload: workload.into(), troupe, ..Self::default() }
    }

    pub fn bare(self, bare: f64) -> Self {
        Self { bare: Some(bare), ..self }
    }

    pub fn tmux(self, tmux: f64) -> Self {
        Self { peers: [Some(tmux), None, None], ..self }
    }

    /// `value` is measured in `unit`, such as "× tmux".
    pub fn target(mut self, value: f64, unit: &str, wanted: impl RangeBounds<f64>) -> Self {
        let bound = match (wanted.start_bound(), wanted.end_bound()) {
            (Bound::Included(least), _) => format!("≥ {least}"),
            (_, Bound::Included(most)) => format!("≤ {most}"),
            _ => unreachable!("a target has one inclusive bound"),
        };
        let verdict = if wanted.contains(&value) { "" } else { ", **missed**" };
        self.targets.push(format!("{} {unit} ({bound}{verdict})", figure(value)).replace("  ", " "));
        self
    }

    pub fn own_target(self, wanted: impl RangeBounds<f64>) -> Self {
        let value = self.troupe;
        self.target(value, "", wanted)
    }
}

pub fn figure(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0) + usize::from(value < 10.0))
}

pub fn print(rows: impl Iterator<Item = Row>) {
    for (number, row) in rows.enumerate() {
        if number == 0 {
            println!("| Workload | bare | tmux | zellij | ttyd | troupe | Target |\n|{}", "---|".repeat(7));
        }
        let values = [row.bare].into_iter().chain(row.peers).chain([Some(row.troupe)]);
        let cells: Vec<_> = values.map(|value| value.map(figure).unwrap_or_default()).collect();
        println!("| {} | {} | {} |", row.workload, cells.join(" | "), row.targets.join("; "));
    }
}
