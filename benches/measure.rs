//! Timing, on a machine whose speed changes from moment to moment.

use std::time::Instant;

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values.into_iter().collect(), 50)
}

pub fn millis<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

/// The ticks for which the hypervisor has run something else.
fn stolen() -> u64 {
    std::fs::read_to_string("/proc/stat").unwrap().split_whitespace().nth(8).unwrap().parse().unwrap()
}

/// A median for each subject. They take turns, and a round with CPU steal counts only if most have some.
pub fn interleaved<T, const N: usize>(
    rounds: usize,
    subjects: &mut [T; N],
    mut measure: impl FnMut(&mut T) -> f64,
) -> [f64; N] {
    let round = |_| {
        let before = stolen();
        let values = subjects.each_mut().map(&mut measure);
        (stolen() - before, values)
    };
    let mut all: Vec<_> = (0..rounds).map(round).collect();
    all.sort_by_key(|(stolen, _)| *stolen);
    let most = all[rounds / 2].0;
    all.retain(|(stolen, _)| *stolen <= most);
    std::array::from_fn(|at| median(all.iter().map(|(_, values)| values[at])))
}
