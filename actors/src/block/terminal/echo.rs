//! Right of way for the echo of a key, among the terminals that share a thread. Each is known by its spawn.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// For this long after a key, the thread stays awake and floods wait. Waking costs more than a local echo takes.
const PATIENCE_MICROS: u64 = 400;

/// For this long after a key, another is likely.
const TYPING_MICROS: u64 = 2_000_000;

pub(crate) struct Echo {
    born: Instant,
    /// In microseconds since `born`.
    awaited_until: AtomicU64,
    /// The spawn that got the last key, or 0.
    typed_into: AtomicU64,
    last_flooder: AtomicU64,
}

impl Default for Echo {
    fn default() -> Self {
        let (awaited_until, typed_into, last_flooder) = Default::default();
        Self { born: Instant::now(), awaited_until, typed_into, last_flooder }
    }
}

impl Echo {
    pub(super) fn expect(&self, spawn: u64) {
        self.awaited_until.store(self.now() + PATIENCE_MICROS, Relaxed);
        self.typed_into.store(spawn, Relaxed);
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.now() < self.awaited_until.load(Relaxed)
    }

    pub(super) fn is_typed_elsewhere(&self, spawn: u64) -> bool {
        let typed_into = self.typed_into.load(Relaxed);
        ![0, spawn].contains(&typed_into) && self.now() < self.awaited_until.load(Relaxed) + TYPING_MICROS
    }

    /// Whether another has flooded since this one last did.
    pub(super) fn has_rival(&self, spawn: u64) -> bool {
        self.last_flooder.swap(spawn, Relaxed) != spawn
    }

    fn now(&self) -> u64 {
        self.born.elapsed().as_micros() as u64
    }
}
