//! The git checkout in which an agent works: what it held at the start, and a worktree of its own.

mod git;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use troupe_protocol::{Error, ErrorCode};

use crate::process::environment::Environment;
use crate::store::Table;
use git::Place;

pub(crate) const CHECKOUTS: Table<Checkout> = Table::new("block-checkout");

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checkout {
    root: PathBuf,
    /// A commit or tree of the tracked files as they were.
    base: String,
    /// The files that git did not track then. They are nobody's change.
    untracked: BTreeSet<String>,
    worktree: Option<Worktree>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Worktree {
    repository: PathBuf,
    branch: String,
}

async fn untracked(place: Place<'_>) -> Result<BTreeSet<String>, Error> {
    let listed = place.git(&["ls-files", "--others", "--exclude-standard", "-z"]).await?;
    // A folder in this list is a repository of its own.
    Ok(listed.split_terminator('\0').filter(|path| !path.ends_with('/')).map(str::to_owned).collect())
}

impl Checkout {
    /// None outside a repository.
    pub async fn of(dir: &Path, env: &Environment) -> Option<Self> {
        let root = PathBuf::from(Place { dir, env }.git(&["rev-parse", "--show-toplevel"]).await.ok()?);
        let place = Place { dir: &root, env };
        // The stash is only made, and changes neither the files nor the list of stashes.
        let base = match place.git(&["stash", "create"]).await.ok().filter(|stash| !stash.is_empty()) {
            Some(stash) => stash,
            None => match place.git(&["rev-parse", "--verify", "HEAD"]).await {
                Ok(head) => head,
                Err(_no_commit_yet) => place.git(&["write-tree"]).await.ok()?,
            },
        };
        Some(Self { untracked: untracked(place).await.ok()?, root, base, worktree: None })
    }

    /// Makes a worktree in `parent`, on a new branch from `HEAD`. Also returns where `dir` is in it.
    pub async fn in_worktree(
        dir: &Path,
        env: &Environment,
        parent: &Path,
        name: &str,
        setup: Option<&str>,
    ) -> Result<(Self, PathBuf), Error> {
        let origin = Place { dir, env };
        let needs =
            |error| Error::invalid(format!("a worktree needs a git repository with a commit: {error}"));
        let base = origin.git(&["rev-parse", "--verify", "HEAD"]).await.map_err(needs)?;
        let repository =
            origin.git(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?.into();
        let inside = origin.git(&["rev-parse", "--show-prefix"]).await?;
        let unique = format!(
            "{}-{}",
            name.replace(|c: char| !c.is_alphanumeric(), "-"),
            &uuid::Uuid::new_v4().simple().to_string()[..6]
        );
        let (root, branch) = (parent.join(&unique), format!("troupe/{unique}"));
        origin.git(&["worktree", "add", "--quiet", "-b", &branch, &root.to_string_lossy(), &base]).await?;
        let cwd: PathBuf = root.join(inside).components().collect();
        let mut checkout =
            Self { root, base, untracked: BTreeSet::new(), worktree: Some(Worktree { repository, branch }) };
        let place = Place { dir: &checkout.root, env };
        let prepared = async {
            std::fs::create_dir_all(&cwd)
                .map_err(|error| Error::invalid(format!("cannot make {}: {error}", cwd.display())))?;
            let Some(setup) = setup else { return Ok(BTreeSet::new()) };
            place.run("/bin/sh", &["-c", setup], &[("TROUPE_SOURCE_DIR", dir.as_os_str())]).await?;
            untracked(place).await
        };
        match prepared.await {
            Ok(made) => checkout.untracked = made,
            Err(error) => return checkout.remove(env, true).await.and(Err(error)),
        }
        Ok((checkout, cwd))
    }

    /// New files are added to a copy of the index in `scratch`, so the real one stays as it is.
    pub async fn diff(&self, env: &Environment, scratch: &Path) -> Result<String, Error> {
        let place = Place { dir: &self.root, env };
        let failed = |error| Error::new(ErrorCode::Internal, format!("cannot copy git's index: {error}"));
        let scratch = tempfile::tempdir_in(scratch).map_err(failed)?;
        let (index, list) = (scratch.path().join("index"), scratch.path().join("new"));
        let real = self.root.join(place.git(&["rev-parse", "--git-path", "index"]).await?);
        if real.exists() {
            std::fs::copy(&real, &index).map_err(failed)?;
            // Git distrusts what an index says of files that are as new as itself.
            let copy = std::fs::File::open(&index).map_err(failed)?;
            real.metadata().and_then(|real| copy.set_modified(real.modified()?)).map_err(failed)?;
        }
        let own = [("GIT_INDEX_FILE", index.as_os_str())];
        let new: String =
            untracked(place).await?.difference(&self.untracked).flat_map(|path| [path, "\0"]).collect();
        if !new.is_empty() {
            std::fs::write(&list, new).map_err(failed)?;
            let from = format!("--pathspec-from-file={}", list.display());
            place
                .run(
                    "git",
                    &["--literal-pathspecs", "add", "--intent-to-add", "--pathspec-file-nul", &from],
                    &own,
                )
                .await?;
        }
        place.run("git", &["diff", "--no-color", "--no-ext-diff", &self.base, "--"], &own).await
    }

    /// Removes its worktree and branch, if they hold no work. Otherwise, says where they are and why.
    pub async fn retire(&self, env: &Environment) -> Option<String> {
        let Worktree { branch, .. } = self.worktree.as_ref().filter(|_| self.root.exists())?;
        let place = Place { dir: &self.root, env };
        let removed = async {
            let changed = place
                .git(&["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"])
                .await?;
            let own = format!("--exclude={branch}");
            let unmerged = place
                .git(&["rev-list", "--count", "HEAD", branch, "--not", &own, "--branches", "--"])
                .await?;
            match changed.lines().next() {
                Some(first) => Err(Error::invalid(format!(
                    "it has uncommitted work, such as {}",
                    first.get(3..).unwrap_or(first)
                ))),
                None if unmerged != "0" => {
                    Err(Error::invalid(format!("no other branch has {unmerged} of its commits")))
                }
                None => self.remove(env, false).await,
            }
        };
        let why = removed.await.err()?;
        Some(format!("the worktree {} on the branch {branch} is kept: {why}", self.root.display()))
    }

    /// With `force`, it is one that no agent has worked in.
    pub async fn remove(&self, env: &Environment, force: bool) -> Result<(), Error> {
        let Some(Worktree { repository, branch }) = &self.worktree else { return Ok(()) };
        let place = Place { dir: repository, env };
        place
            .git(&[
                "worktree",
                "remove",
                if force { "--force" } else { "--no-force" },
                &self.root.to_string_lossy(),
            ])
            .await?;
        place.git(&["branch", "-D", branch]).await.map(drop)
    }
}
