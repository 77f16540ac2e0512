//! The files of a checkout that git does not track, and so cannot bring back.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};
use troupe_protocol::Error;

use super::git::Place;

/// Ignored folders that a tool makes again. So is any with a `CACHEDIR.TAG`.
const CACHES: [&str; 8] =
    ["node_modules", "__pycache__", ".venv", ".next", ".gradle", "target", "dist", "build"];

/// Each path with the time of its last change. One that ends in `/` is a repository of its own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Files(BTreeMap<String, Option<(i64, i64)>>);

impl Files {
    pub async fn untracked(place: Place<'_>) -> Result<Self, Error> {
        Self::list(place, &[]).await
    }

    /// Also the ignored ones, such as notes and `.env`, other than caches.
    pub async fn at_risk(place: Place<'_>) -> Result<Self, Error> {
        let is_cache = |path: &str| {
            let name = path.strip_suffix('/').and_then(|folder| folder.rsplit('/').next());
            name.is_some_and(|name| {
                CACHES.contains(&name) || place.dir.join(path).join("CACHEDIR.TAG").exists()
            })
        };
        let tops = Self::list(place, &["--ignored", "--directory"]).await?;
        let skipped: Vec<_> = tops
            .paths()
            .filter(|path| is_cache(path))
            .map(|path| format!(":(exclude,literal){path}"))
            .collect();
        let args: Vec<_> =
            ["--ignored", "--", "."].into_iter().chain(skipped.iter().map(String::as_str)).collect();
        let mut files = Self::list(place, &args).await?;
        files.0.extend(Self::untracked(place).await?.0);
        Ok(files)
    }

    async fn list(place: Place<'_>, more: &[&str]) -> Result<Self, Error> {
        let listed =
            place.git(&[&["ls-files", "--others", "--exclude-standard", "-z"], more].concat()).await?;
        let changed = |path: &str| place.dir.join(path).symlink_metadata().ok().filter(|file| !file.is_dir());
        let stamp =
            |path: &str| (path.to_owned(), changed(path).map(|file| (file.ctime(), file.ctime_nsec())));
        Ok(Self(listed.split_terminator('\0').map(stamp).collect()))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn changed_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a str> {
        let changed =
            self.0.iter().filter(|(path, stamp)| stamp.is_none() || before.0.get(*path) != Some(stamp));
        changed.map(|(path, _)| path.as_str())
    }
}
