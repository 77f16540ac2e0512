//! Puts numbered inputs back in order. No I/O.

use std::collections::BTreeMap;

use troupe_protocol::limits;

pub(super) struct Order<T> {
    next: u64,
    early: BTreeMap<u64, T>,
}

pub(super) enum Arrival<T> {
    /// It, and the early ones that follow it. None if it is early itself.
    Due(Vec<T>),
    /// Its number has come before.
    Repeat,
    NoRoom,
}

impl<T> Default for Order<T> {
    fn default() -> Self {
        Self { next: 0, early: BTreeMap::new() }
    }
}

impl<T> Order<T> {
    /// Number 0 starts the count again.
    pub fn arrive(&mut self, number: u64, item: T) -> Arrival<T> {
        if number == 0 {
            self.next = 0;
        } else if number < self.next || self.early.contains_key(&number) {
            return Arrival::Repeat;
        } else if number > self.next && self.early.len() >= limits::EARLY_INPUTS {
            return Arrival::NoRoom;
        }
        self.early.insert(number, item);
        let due = std::iter::from_fn(|| self.early.remove(&self.next).inspect(|_| self.next += 1));
        Arrival::Due(due.collect())
    }

    /// Takes back one that has waited too long, with the number that never came.
    pub fn give_up(&mut self, number: u64) -> Option<(T, u64)> {
        Some((self.early.remove(&number)?, self.next))
    }
}
