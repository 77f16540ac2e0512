//! Remembers the order in which records were retired, so that only the last ones are kept.

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Batch, Store, StoreError, Table};

pub struct Ring {
    /// The id in each place.
    places: Table<String>,
    /// How many have ever been added.
    count: Table<u64>,
    size: u64,
    added: AtomicU64,
}

impl Ring {
    pub fn load(
        store: &Store,
        places: Table<String>,
        count: Table<u64>,
        size: u64,
    ) -> Result<Self, StoreError> {
        Ok(Self { places, count, size, added: store.get(count, "all")?.unwrap_or(0).into() })
    }

    /// `forget` adds the removal of the record whose place this one takes.
    pub fn add(
        &self,
        store: &Store,
        batch: Batch,
        id: impl Display,
        forget: impl FnOnce(Batch, &str) -> Batch,
    ) -> Batch {
        let added = self.added.fetch_add(1, Ordering::Relaxed) + 1;
        let place = format!("{:016}", added % self.size);
        let batch = match (added > self.size).then(|| store.get(self.places, &place)) {
            Some(Ok(Some(oldest))) => forget(batch, &oldest),
            _ => batch,
        };
        batch.put(self.places, place, &id.to_string()).put(self.count, "all", &added)
    }
}
