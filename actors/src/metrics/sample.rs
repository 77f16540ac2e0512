//! One look at every process below the keeper.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use troupe_protocol::{BlockId, BlockStats};

use crate::process::{Mark, Process, Usage};

#[derive(Default)]
struct Total {
    usage: Usage,
    processes: usize,
}

pub(super) struct Sample {
    pub at: Instant,
    blocks: HashMap<BlockId, Total>,
}

impl Sample {
    pub fn take(keeper: Process, blocks: &[BlockId]) -> Self {
        let owners: HashMap<Mark, BlockId> = blocks.iter().map(|id| (Mark::of(*id), *id)).collect();
        let mut sample = Self { at: Instant::now(), blocks: HashMap::new() };
        for top in keeper.children() {
            let Some(block) = top.mark().and_then(|mark| owners.get(&mark)) else { continue };
            for usage in top.family().into_iter().filter_map(Process::usage) {
                let total = sample.blocks.entry(*block).or_default();
                total.usage.cpu += usage.cpu;
                total.usage.memory_bytes += usage.memory_bytes;
                total.processes += 1;
            }
        }
        sample
    }

    pub fn since(&self, before: &Self) -> HashMap<BlockId, BlockStats> {
        let window = self.at.duration_since(before.at).as_secs_f64();
        let stats = |(id, Total { usage, processes }): (&BlockId, &Total)| {
            let earlier = before.blocks.get(id).map_or(Duration::ZERO, |total| total.usage.cpu);
            let cpu_percent =
                (usage.cpu.saturating_sub(earlier).as_secs_f64() / window * 1_000.0).round() / 10.0;
            (
                *id,
                BlockStats {
                    blockid: *id,
                    cpu_percent,
                    memory_bytes: usage.memory_bytes,
                    processes: *processes,
                },
            )
        };
        self.blocks.iter().map(stats).collect()
    }
}
