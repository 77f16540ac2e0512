//! The git checkout in which an agent works: what it held at the start, and a worktree of its own.

mod files;
mod git;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use troupe_protocol::{Error, ErrorCode};

use crate::process::environment::Environment;
use crate::store::Table;
use files::Files;
use git::Place;

pub(crate) const CHECKOUTS: Table<Checkout> = Table::new("block-checkout");

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checkout {
    root: PathBuf,
    /// A commit or tree of the tracked files as they were.
    base: String,
    /// The files that git did not track then. While they stay as they were, they are nobody's work.
    untracked: Files,
    worktree: Option<Worktree>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Worktree {
    repository: PathBuf,
    branch: String,
    /// The branch that it was made from, or else the commit.
    source: String,
}

/// None if it is not set, or there is no git.
pub(crate) async fn git_setting(dir: &Path, env: &Environment, key: &str) -> Option<String> {
    Place { dir, env }.git(&["config", "--get", key]).await.ok()
}

/// The files that a repository's config includes, and those that they do, whatever the conditions on them.
pub(crate) async fn git_includes(root: &Path, env: &Environment) -> Vec<PathBuf> {
    /// It ends a circle of includes.
    const MOST: usize = 100;
    let included_by = async |source: &[&str]| {
        let query = ["--null", "--show-origin", "--type=path", "--get-regexp", r"^include(if\..*)?\.path$"];
        let listed = Place { dir: root, env }.git(&[&["config"], source, &query].concat()).await;
        let fields = Vec::from_iter(listed.as_deref().unwrap_or_default().split('\0'));
        let resolved = |[origin, setting]: &[&str; 2]| {
            Some(root.join(origin.strip_prefix("file:")?).parent()?.join(setting.split_once('\n')?.1))
        };
        Vec::from_iter(fields.as_chunks().0.iter().filter_map(resolved))
    };
    let mut files = included_by(&["--no-includes"]).await;
    for at in 0..MOST {
        let Some(file) = files.get(at) else { break };
        files.extend(included_by(&["--file", &file.to_string_lossy()]).await);
    }
    files
}

/// `git config` on one file, from where no repository's config applies.
pub(crate) async fn edit_git_config(file: &Path, env: &Environment, args: &[&str]) -> Result<String, Error> {
    Place { dir: Path::new("/"), env }
        .git(&[&["config", "--file", &file.to_string_lossy()], args].concat())
        .await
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
        Some(Self { untracked: Files::untracked(place).await.ok()?, root, base, worktree: None })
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
        let source = origin.git(&["symbolic-ref", "--quiet", "HEAD"]).await.unwrap_or_else(|_| base.clone());
        let inside = origin.git(&["rev-parse", "--show-prefix"]).await?;
        let unique = format!(
            "{}-{}",
            name.replace(|c: char| !c.is_alphanumeric(), "-"),
            &uuid::Uuid::new_v4().simple().to_string()[..6]
        );
        let (root, branch) = (parent.join(&unique), format!("troupe/{unique}"));
        origin.git(&["worktree", "add", "--quiet", "-b", &branch, &root.to_string_lossy(), &base]).await?;
        let cwd: PathBuf = root.join(inside).components().collect();
        let mut checkout = Self {
            root,
            base,
            untracked: Files::default(),
            worktree: Some(Worktree { repository, branch, source }),
        };
        let place = Place { dir: &checkout.root, env };
        let prepared = async {
            std::fs::create_dir_all(&cwd)
                .map_err(|error| Error::invalid(format!("cannot make {}: {error}", cwd.display())))?;
            let Some(setup) = setup else { return Ok(Files::default()) };
            place.run("/bin/sh", &["-c", setup], &[("TROUPE_SOURCE_DIR", dir.as_os_str())]).await?;
            Files::at_risk(place).await
        };
        match prepared.await {
            Ok(made) => checkout.untracked = made,
            Err(error) => return checkout.discard(env).await.and(Err(error)),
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
        let new: String = Files::untracked(place)
            .await?
            .changed_since(&self.untracked)
            .filter(|path| !path.ends_with('/'))
            .flat_map(|path| [path, "\0"])
            .collect();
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
        // What a rebase or a merge has brought in from the source is not the agent's work.
        let fork = match &self.worktree {
            Some(worktree) => place.git(&["merge-base", "HEAD", &worktree.source, &self.base]).await.ok(),
            None => None,
        };
        place
            .run(
                "git",
                &["diff", "--no-color", "--no-ext-diff", fork.as_ref().unwrap_or(&self.base), "--"],
                &own,
            )
            .await
    }

    /// Removes its worktree and branch, if they hold no work. Otherwise, says where they are and why.
    pub async fn retire(&self, env: &Environment) -> Option<String> {
        let Worktree { branch, .. } = self.worktree.as_ref().filter(|_| self.root.exists())?;
        let place = Place { dir: &self.root, env };
        let removed = async {
            // Git would obey the config of a repository that a container planted here, and never removes one.
            let files = place.git(&["ls-files", "-z", "--stage"]).await?;
            let mut links =
                files.split('\0').filter_map(|file| Some(file.strip_prefix("160000 ")?.split_once('\t')?.1));
            if let Some(inner) = links.find(|path| self.root.join(path).join(".git").exists()) {
                return Err(Error::invalid(format!("it holds another repository, {inner}")));
            }
            let changed = place
                .git(&["status", "--porcelain", "--untracked-files=no", "--ignore-submodules=none"])
                .await?;
            let loose = Files::at_risk(place).await?;
            if let Some(file) =
                changed.lines().find_map(|line| line.get(3..)).or(loose.changed_since(&self.untracked).next())
            {
                return Err(Error::invalid(format!("it has uncommitted work, such as {file}")));
            }
            // Another agent's branch does not count, as it may be removed at this very moment.
            let current = format!("--exclude={}", place.git(&["branch", "--show-current"]).await?);
            let others = ["--not", &self.base, "--exclude=troupe/*", &current, "--branches", "--"];
            let unmerged = place
                .git(&[&["rev-list", "--count", "--ignore-missing", "HEAD", branch][..], &others].concat())
                .await?;
            if unmerged != "0" {
                return Err(Error::invalid(format!(
                    "{unmerged} of its commits are not merged into a branch of yours"
                )));
            }
            loose.paths().for_each(|path| drop(std::fs::remove_file(self.root.join(path))));
            self.remove(env, "--no-force").await
        };
        let why = removed.await.err()?;
        Some(format!("the worktree {} on the branch {branch} is kept: {why}", self.root.display()))
    }

    /// Removes its worktree and branch whatever they hold. For one that no agent has worked in.
    pub async fn discard(&self, env: &Environment) -> Result<(), Error> {
        self.remove(env, "--force").await
    }

    async fn remove(&self, env: &Environment, force_flag: &str) -> Result<(), Error> {
        let Some(Worktree { repository, branch, .. }) = &self.worktree else { return Ok(()) };
        let place = Place { dir: repository, env };
        place.git(&["worktree", "remove", force_flag, &self.root.to_string_lossy()]).await?;
        // The branch may have been renamed.
        drop(place.git(&["branch", "-D", branch]).await);
        Ok(())
    }
}

/// The branch that is checked out around `dir`, or the start of its commit. It runs no git, since a list asks for many.
pub(crate) fn branch_of(dir: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 4 << 10;
    let read = |file: &Path| {
        file.metadata().ok().filter(|file| file.is_file() && file.len() <= MOST_BYTES)?;
        std::fs::read_to_string(file).ok()
    };
    let (root, git) = dir.ancestors().map(|root| (root, root.join(".git"))).find(|(_, git)| git.exists())?;
    let git = read(&git).map_or(git, |link| root.join(link.trim().trim_start_matches("gitdir: ")));
    let head = read(&git.join("HEAD"))?;
    let commit = || head.get(..8).filter(|start| start.chars().all(|c| c.is_ascii_hexdigit()));
    // A repository that keeps its refs in tables has a stand-in here.
    head.trim()
        .strip_prefix("ref: refs/heads/")
        .or_else(commit)
        .filter(|name| *name != ".invalid")
        .map(str::to_owned)
}
