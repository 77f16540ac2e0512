//! A stopped home as one file of JSON lines, and back: its records, and its blocks' files.

use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::path::{Component, Path, PathBuf};

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use troupe_protocol::{Error, ErrorCode};

use super::writer::Disk;
use super::{Batch, FORMAT, StoreError, open, open_current, table};
use crate::block::{ENVIRONMENTS, RECORDS, Record};
use crate::new_secret;
use crate::process::environment::{self, Environment};

/// The tables that are exported, by how their names begin. The rest is secret, or belongs to this machine.
const EXPORTED: [&str; 10] =
    ["store/", "block/", "terminal-run/", "tab/", "message", "nudges/", "audit", "call", "widget/", "node/"];

fn is_exported(key: &str) -> bool {
    EXPORTED.iter().any(|table| key.starts_with(table))
}

const PART_BYTES: u64 = 1 << 20;

/// sled waits for the disk in each batch.
const RECORDS_AT_ONCE: u64 = 1_000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    TroupeExport(u32),
    Record(String, Value),
    /// Under `blocks/`. Its parts follow each other.
    File(PathBuf, String),
    End,
}

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("this is not a whole troupe export: {0}")]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Refused(&'static str),
}

impl From<ArchiveError> for Error {
    fn from(error: ArchiveError) -> Self {
        Self::new(ErrorCode::Invalid, error.to_string())
    }
}

/// Whether the store of a stopped home, if it has one, can be opened.
pub fn check(home: &Path) -> Result<(), StoreError> {
    let path = home.join("store");
    if path.exists() { open_current(&path).map(drop) } else { Ok(()) }
}

pub fn export(home: &Path, mut out: impl Write) -> Result<(), ArchiveError> {
    let mut write = |line: Line| {
        serde_json::to_writer(&mut out, &line).map_err(io::Error::from).and_then(|()| out.write_all(b"\n"))
    };
    if !home.join("store").exists() {
        return Err(ArchiveError::Refused("no server has ever run in this home; is TROUPE_HOME right?"));
    }
    let db = open_current(&home.join("store"))?;
    write(Line::TroupeExport(FORMAT))?;
    for record in table::every(&db, "") {
        let (key, json) = record?;
        let key = String::from_utf8_lossy(&key).into_owned();
        if is_exported(&key) {
            let mut value: Value = serde_json::from_slice(&json)?;
            value
                .get_mut("secret")
                .filter(|_| key.starts_with("block/"))
                .into_iter()
                .for_each(|secret| *secret = "".into());
            write(Line::Record(key, value))?;
        }
    }
    let blocks = home.join("blocks");
    let mut paths = Vec::from_iter(blocks.exists().then(|| blocks.clone()));
    while let Some(path) = paths.pop() {
        // A container's folder has its sign-in, and the other is written afresh at each start, with a token.
        let is_left_out = ["container", "mcp.json"].iter().any(|name| path.ends_with(name));
        let (kind, name) = (path.symlink_metadata()?, path.strip_prefix(&blocks).unwrap_or(&path));
        if kind.is_dir() && !is_left_out {
            paths
                .extend(fs::read_dir(&path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?);
        } else if kind.is_file() && path.ends_with("checkpoint.jsonl") {
            // Only the last line counts, and earlier ones hold what the agent's process was given.
            let lines = fs::read_to_string(&path)?;
            let last = lines.split_inclusive('\n').rfind(|line| line.ends_with('\n')).unwrap_or_default();
            write(Line::File(name.to_owned(), BASE64_STANDARD.encode(last)))?;
        } else if kind.is_file() && !is_left_out {
            let file = File::open(&path)?;
            for _ in 0..=kind.len() / PART_BYTES {
                let mut part = Vec::new();
                (&file).take(PART_BYTES).read_to_end(&mut part)?;
                write(Line::File(name.to_owned(), BASE64_STANDARD.encode(part)))?;
            }
        }
    }
    write(Line::End)?;
    Ok(out.flush()?)
}

/// Nothing is changed unless all of it can be read.
pub fn import(home: &Path, from: impl BufRead, env: Environment) -> Result<(), ArchiveError> {
    if home.join("store").exists() || home.join("blocks").exists() {
        return Err(ArchiveError::Refused(
            "this home has a store already; move `store` and `blocks` out of it, or set TROUPE_HOME to a new folder",
        ));
    }
    let (draft, env) = (tempfile::tempdir_in(home)?, environment::without_parent(env));
    let (store, blocks) = (draft.path().join("store"), draft.path().join("blocks"));
    fs::create_dir(&blocks)?;
    let disk = Disk::open(open(&store)?, &store, std::sync::Arc::new(drop))?;
    let lines =
        from.split(b'\n').filter(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()));
    let mut lines = lines.map(|line| Ok::<_, ArchiveError>(serde_json::from_slice(&line?)?));
    if !matches!(lines.next().transpose()?, Some(Line::TroupeExport(FORMAT))) {
        return Err(ArchiveError::Refused(
            "this is no export that this troupe reads; a newer one may have written it",
        ));
    }
    let mut batch = Batch::default();
    for count in 1.. {
        if count % RECORDS_AT_ONCE == 0 {
            disk.apply(std::mem::take(&mut batch))?;
        }
        match lines.next().transpose()? {
            Some(Line::Record(key, value)) if key.starts_with("block/") => {
                let record = Record { secret: new_secret(), ..serde_json::from_value(value)? };
                batch = batch.put(ENVIRONMENTS, record.id, &env).put(RECORDS, record.id, &record);
            }
            Some(Line::Record(key, value)) if is_exported(&key) => batch.join(Batch::of_key(key, &value))?,
            Some(Line::File(name, part))
                if name.components().all(|part| matches!(part, Component::Normal(_))) =>
            {
                let (path, part) =
                    (blocks.join(name), BASE64_STANDARD.decode(part).map_err(io::Error::other)?);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                File::options().append(true).create(true).open(path)?.write_all(&part)?;
            }
            Some(Line::End) => break,
            _ => return Err(ArchiveError::Refused("this export is cut short or damaged")),
        }
    }
    disk.apply(batch)?;
    disk.sync()?;
    drop(disk);
    open_current(&store)?;
    Ok(fs::rename(blocks, home.join("blocks")).and_then(|()| fs::rename(store, home.join("store")))?)
}
