//! Typed records in sled's one tree, so that a batch across tables is atomic.
//!
//! A record is JSON, cut into parts under the keys `TABLE/ID`, a zero byte, and the part's number.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;

/// sled moves larger values to blob files, which it never syncs.
const PART_BYTES: usize = 4096;

/// The zero byte and the part's number.
const SUFFIX_BYTES: usize = 1 + size_of::<u32>();

pub struct Table<T>(&'static str, PhantomData<fn() -> T>);

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Table<T> {}

impl<T> Table<T> {
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    fn key(self, id: impl Display) -> String {
        format!("{}/{id}\0", self.0)
    }
}

impl<T: DeserializeOwned> Table<T> {
    pub(super) fn get(self, db: &sled::Db, id: impl Display) -> Result<Option<T>, StoreError> {
        let key = self.key(id);
        match db.get(part_key(&key, 0))? {
            Some(json) if json.len() < PART_BYTES => parse(key.as_bytes(), &json).map(Some),
            Some(_) => Ok(read(db, &key)?.pop()),
            None => Ok(None),
        }
    }

    pub(super) fn starting_with(self, db: &sled::Db, prefix: &str) -> Result<Vec<T>, StoreError> {
        read(db, &format!("{}/{prefix}", self.0))
    }
}

fn read<T: DeserializeOwned>(db: &sled::Db, prefix: &str) -> Result<Vec<T>, StoreError> {
    every(db, prefix).map(|record| record.and_then(|(key, json)| parse(&key, &json))).collect()
}

/// Each record's `TABLE/ID`, and its JSON.
pub(super) fn every(
    db: &sled::Db,
    prefix: &str,
) -> impl Iterator<Item = Result<(Vec<u8>, Vec<u8>), StoreError>> {
    let mut parts = db.scan_prefix(prefix).peekable();
    std::iter::from_fn(move || {
        Some(parts.next()?.map_err(StoreError::from).map(|(key, first)| {
            let (key, mut json) = (&key[..key.len().saturating_sub(SUFFIX_BYTES)], first.to_vec());
            let is_more = |next: &sled::IVec| next.len() == key.len() + SUFFIX_BYTES && next.starts_with(key);
            while let Some(Ok((_, part))) =
                parts.next_if(|part| part.as_ref().is_ok_and(|(next, _)| is_more(next)))
            {
                json.extend_from_slice(&part);
            }
            (key.to_vec(), json)
        }))
    })
}

fn parse<T: DeserializeOwned>(key: &[u8], json: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(json)
        .map_err(|source| StoreError::Record { key: String::from_utf8_lossy(key).into_owned(), source })
}

fn part_key(key: &str, number: u32) -> Vec<u8> {
    [key.as_bytes(), &number.to_be_bytes()].concat()
}

/// Changes that are stored together or not at all. The last change to a record counts.
#[derive(Default)]
pub struct Batch(BTreeMap<String, serde_json::Result<Vec<u8>>>);

impl Batch {
    pub fn put<T: Serialize>(mut self, table: Table<T>, id: impl Display, record: &T) -> Self {
        self.0.insert(table.key(id), serde_json::to_vec(record));
        self
    }

    pub(super) fn of_key(key: String, record: &impl Serialize) -> Self {
        Self([(key + "\0", serde_json::to_vec(record))].into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove<T>(mut self, table: Table<T>, id: impl Display) -> Self {
        self.0.insert(table.key(id), Ok(Vec::new()));
        self
    }

    /// Adds a later batch, unless a record of that could not be written as JSON.
    pub(super) fn join(&mut self, later: Self) -> Result<(), StoreError> {
        let whole = |(key, json): (String, serde_json::Result<_>)| match json {
            Err(source) => Err(StoreError::Record { key, source }),
            json => Ok((key, json)),
        };
        self.0.extend(later.0.into_iter().map(whole).collect::<Result<Vec<_>, _>>()?);
        Ok(())
    }

    pub(super) fn into_sled(self, db: &sled::Db) -> Result<sled::Batch, StoreError> {
        let mut batch = sled::Batch::default();
        for (key, json) in self.0 {
            let json = json.map_err(|source| StoreError::Record { key: key.clone(), source })?;
            let part_key = |number: u32| part_key(&key, number);
            let mut number = 0;
            for part in json.chunks(PART_BYTES) {
                batch.insert(part_key(number), part);
                number += 1;
            }
            while db.contains_key(part_key(number))? {
                batch.remove(part_key(number));
                number += 1;
            }
        }
        Ok(batch)
    }
}
