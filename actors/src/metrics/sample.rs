//! One look at every process below the keeper, and in its containers.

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
    /// Each block comes with the top of its processes in a container, if it has any.
    pub fn take(keeper: Process, blocks: &[(BlockId, Option<Process>)]) -> Self {
        let owners: HashMap<Mark, BlockId> = blocks.iter().map(|(id, _)| (Mark::of(*id), *id)).collect();
        let mut sample = Self { at: Instant::now(), blocks: HashMap::new() };
        let below_keeper =
            keeper.children().into_iter().filter_map(|top| Some((owners.get(&top.mark()?)?, top)));
        for (block, top) in
            below_keeper.chain(blocks.iter().filter_map(|(id, inside)| Some((id, (*inside)?))))
        {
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
