//! Right of way for the echo of a key, among the terminals that share a thread.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// For this long after a key, the thread stays awake and floods wait. Waking costs more than a local echo takes.
const PATIENCE_MICROS: u64 = 400;

pub(crate) struct Echo {
    born: Instant,
    awaited_until: AtomicU64,
}

impl Default for Echo {
    fn default() -> Self {
        Self { born: Instant::now(), awaited_until: AtomicU64::new(0) }
    }
}

impl Echo {
    pub(super) fn expect(&self) {
        self.awaited_until.store(self.now() + PATIENCE_MICROS, Relaxed);
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.now() < self.awaited_until.load(Relaxed)
    }

    fn now(&self) -> u64 {
        self.born.elapsed().as_micros() as u64
    }
}
