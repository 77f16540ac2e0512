//! What of the host a container sees.
//!
//! An agent can change its workspace before the next start, so nothing that it could have written there
//! may widen what is mounted. And git on the host runs what a repository's hooks and config name, so
//! those, and every file that says where they are, are read-only.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::fault::Fault;
use crate::process::environment::expand_home;

/// In a repository's own folder this says, as its absence does, that the config and hooks are right there.
/// It is put there only so that it can be mounted read-only.
const COMMON_DIR: &str = "commondir";
const HERE: &str = ".\n";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    Path(PathBuf),
    Volume(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Mount {
    pub source: Source,
    pub target: PathBuf,
    pub is_writable: bool,
}

impl Mount {
    fn in_place(path: &Path, is_writable: bool) -> Self {
        Self { source: Source::Path(path.to_owned()), target: path.to_owned(), is_writable }
    }
}

/// What no mount may hold.
pub(super) struct Forbidden {
    /// troupe's, not the user's.
    pub home: PathBuf,
    /// Each with what an error calls it.
    pub others: Vec<(PathBuf, &'static str)>,
}

impl Forbidden {
    /// troupe's worktrees are in its home, and may be mounted.
    fn check(&self, path: &Path) -> Result<(), String> {
        let real = |path: &Path| {
            path.canonicalize().or_else(|_| {
                path.parent()
                    .unwrap_or(path)
                    .canonicalize()
                    .map(|parent| parent.join(path.file_name().unwrap_or_default()))
            })
        };
        let home = real(&self.home).unwrap_or_else(|_| self.home.clone());
        let is_worktree = path.parent().is_some_and(|parent| parent.starts_with(home.join("worktrees")));
        let mut held = self
            .others
            .iter()
            .filter(|(other, _)| real(other).is_ok_and(|other| other.starts_with(path)))
            .map(|(_, what)| *what);
        match held.next() {
            _ if home.starts_with(path) || (path.starts_with(&home) && !is_worktree) => {
                Err("it would expose troupe's home".to_owned())
            }
            Some(what) => Err(format!("it would expose {what}")),
            None if path.starts_with("/proc") => Err("it would expose the host's processes".to_owned()),
            None => Ok(()),
        }
    }
}

/// What a repository's config says of other things that git obeys.
#[derive(Default)]
pub(super) struct Obeyed {
    pub hooks: Option<PathBuf>,
    pub includes: Vec<PathBuf>,
    pub has_own_work_tree: bool,
}

pub(super) struct Repository {
    pub root: PathBuf,
    own: PathBuf,
    common: PathBuf,
}

impl Repository {
    /// The one that holds `cwd`, if git's folder for it is where it should be or points back to it.
    pub fn around(cwd: &Path) -> Option<Self> {
        let root = cwd.ancestors().find(|dir| dir.join(".git").symlink_metadata().is_ok())?.to_owned();
        let link = root.join(".git");
        if link.symlink_metadata().ok()?.is_dir() {
            return Some(Self { root, own: link.clone(), common: link });
        }
        let named = |file: &Path, from: &Path| {
            from.join(fs::read_to_string(file).ok()?.trim().trim_start_matches("gitdir: "))
                .canonicalize()
                .ok()
        };
        let own = named(&link, &root)?;
        let is_worktree =
            named(&own.join("gitdir"), &own) == Some(link) && own.parent()?.ends_with("worktrees");
        let is_submodule = root.ancestors().skip(1).any(|above| own.starts_with(above.join(".git/modules")));
        let common = if is_worktree { own.parent()?.parent()?.to_owned() } else { own.clone() };
        (is_worktree || is_submodule).then_some(Self { root, own, common })
    }

    fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.root) || path.starts_with(&self.common)
    }

    /// Whether the container could make something at this path, where nothing is.
    fn is_gap(&self, path: &Path) -> bool {
        let nearest = path.ancestors().find_map(|path| path.canonicalize().ok());
        path.symlink_metadata().is_err() && nearest.is_some_and(|nearest| self.holds(&nearest))
    }

    /// The folders that lead to `path` and that the container could move aside. A link that it could point
    /// elsewhere is an error, since a mount goes to where a link leads and leaves the link free.
    fn way_to(&self, path: &Path) -> io::Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for (parent, name) in path.ancestors().filter_map(|step| step.parent().zip(step.file_name())) {
            let Ok(parent) = parent.canonicalize() else { continue };
            let step = parent.join(name);
            match (step.read_link(), self.holds(&parent)) {
                (Ok(_), true) => {
                    return Err(io::Error::other(format!(
                        "git follows the symbolic link {}, which the container could change (remove it, and give git the real path)",
                        step.display()
                    )));
                }
                (Ok(target), false) if step.exists() => folders.extend(self.way_to(&parent.join(target))?),
                (Err(_), true) if step.is_dir() => folders.push(step),
                _ => {}
            }
        }
        Ok(folders)
    }

    /// Only what exists can be mounted read-only.
    fn fill_gaps(&self, obeyed: &Obeyed) -> io::Result<()> {
        let Self { root, own, common } = self;
        let folders = ["hooks", "worktrees", "modules"].map(|name| common.join(name));
        let folders = folders.into_iter().chain(obeyed.hooks.iter().map(|hooks| root.join(hooks)));
        folders.filter(|folder| self.is_gap(folder)).try_for_each(fs::create_dir_all)?;
        let has_own_configs = fs::read_to_string(common.join("config"))
            .is_ok_and(|config| config.to_lowercase().contains("worktreeconfig"));
        let configs = [own, common].map(|dir| dir.join("config.worktree"));
        let files = obeyed.includes.iter().chain(configs.iter().filter(|_| has_own_configs));
        for file in files.filter(|file| self.is_gap(file)) {
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::File::create_new(file)?;
        }
        Ok(())
    }

    fn mounts(&self, obeyed: &Obeyed) -> io::Result<Vec<Mount>> {
        let Self { root, own, common } = self;
        self.fill_gaps(obeyed)?;
        let guarded = ["config", "config.worktree", "hooks", "worktrees", "modules", COMMON_DIR]
            .map(|name| common.join(name));
        let pointers = [COMMON_DIR, "gitdir", "config.worktree"].map(|name| own.join(name));
        let link = Some(root.join(".git")).filter(|link| link != own);
        let hooks = obeyed.hooks.iter().map(|hooks| root.join(hooks));
        let paths = guarded.into_iter().chain(pointers).chain(link).chain(hooks);
        let paths = Vec::from_iter(paths.chain(obeyed.includes.iter().cloned()));
        let ways = paths.iter().map(|path| self.way_to(path)).collect::<io::Result<Vec<_>>>()?;
        // A `commondir` file would cost it `core.worktree`, so all of its folder is read-only instead.
        let is_writable = !obeyed.has_own_work_tree;
        if is_writable && !common.join(COMMON_DIR).exists() {
            fs::write(common.join(COMMON_DIR), HERE)?;
        }
        let guarded = paths.iter().filter_map(|path| path.canonicalize().ok());
        let guarded = guarded.filter(|path| path != root && self.holds(path));
        let mut mounts = vec![Mount::in_place(common, is_writable), Mount::in_place(own, is_writable)];
        mounts.extend(guarded.map(|path| Mount::in_place(&path, false)));
        // A folder that is a mount of its own cannot be moved aside.
        for folder in ways.concat() {
            if mounts.iter().all(|mount| mount.is_writable || !folder.starts_with(&mount.target)) {
                mounts.push(Mount::in_place(&folder, true));
            }
        }
        Ok(mounts)
    }
}

/// The repository's own folder, if these are the mounts of one that git can write to.
pub(super) fn git_folder(mounts: &[Mount]) -> Option<&Path> {
    let is_guard = |mount: &&Mount| mount.target.ends_with(COMMON_DIR) && is_planted(&mount.target);
    mounts.iter().find(is_guard)?.target.parent()
}

fn is_planted(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text == HERE)
}

/// Takes back the file that [`Repository::mounts`] added.
pub(super) fn tidy(git_folder: &Path) {
    if is_planted(&git_folder.join(COMMON_DIR)) {
        drop(fs::remove_file(git_folder.join(COMMON_DIR)));
    }
}

/// A volume that shows the repository in a second place needs its guards there too.
pub(super) fn guards_under(volume: &Mount, workspace: &[Mount]) -> Vec<Mount> {
    let (Source::Path(source), true) = (&volume.source, volume.is_writable) else { return Vec::new() };
    let again = |guard: &Mount| {
        let below = guard.target.strip_prefix(source).ok().filter(|below| below.parent().is_some())?;
        Some(Mount { target: volume.target.join(below), ..guard.clone() })
    };
    workspace.iter().filter_map(again).collect()
}

/// The directory, or the whole repository that it is in, at the path that it has on the host.
pub(super) fn workspace(
    cwd: &Path,
    user_home: &Path,
    obeyed: &Obeyed,
    forbidden: &Forbidden,
) -> Result<Vec<Mount>, Fault> {
    let refuse = |problem: String| Fault::Workspace { path: cwd.to_owned(), problem };
    if cwd.canonicalize().map_err(|error| refuse(error.to_string()))? != cwd {
        return Err(refuse("its path has a symbolic link in it".to_owned()));
    }
    forbidden.check(cwd).map_err(refuse)?;
    let is_fit = |repository: &Repository| {
        (repository.root == cwd || !user_home.starts_with(&repository.root))
            && forbidden.check(&repository.root).and(forbidden.check(&repository.common)).is_ok()
    };
    let Some(repository) = Repository::around(cwd).filter(is_fit) else {
        return Ok(vec![Mount::in_place(cwd, true)]);
    };
    let mut mounts = vec![Mount::in_place(&repository.root, true)];
    for mount in repository
        .mounts(obeyed)
        .map_err(|error| refuse(format!("its repository cannot be guarded: {error}")))?
    {
        if mounts.iter().all(|known| known.target != mount.target) {
            mounts.push(mount);
        }
    }
    Ok(mounts)
}

/// Reads `SOURCE:TARGET[:ro]`. The source is a path or the name of a volume. `others` are the mounts so far.
pub(super) fn volume(
    text: &str,
    user_home: &Path,
    others: &[Mount],
    forbidden: &Forbidden,
) -> Result<Mount, Fault> {
    let refuse = |problem: &str| Fault::Volume { volume: text.to_owned(), problem: problem.to_owned() };
    let (source, target, is_writable) = match text.split(':').collect::<Vec<_>>()[..] {
        [source, target] | [source, target, "rw"] => (source, Path::new(target), true),
        [source, target, "ro"] => (source, Path::new(target), false),
        _ => return Err(refuse("it is not SOURCE:TARGET or SOURCE:TARGET:ro")),
    };
    if !target.is_absolute() || target.parent().is_none() {
        return Err(refuse("its target is not an absolute path below /"));
    } else if others.iter().any(|other| other.target == target) {
        return Err(refuse("something else is mounted at its target"));
    }
    let source = match Path::new(source) {
        _ if source.starts_with("troupe-") => return Err(refuse("that volume is troupe's own")),
        _ if !source.contains('/') && source.starts_with(|c: char| c.is_ascii_alphanumeric()) => {
            Source::Volume(source.to_owned())
        }
        path if path.is_absolute() || path.starts_with("~") => {
            let given = expand_home(path, user_home);
            let real = given.canonicalize().map_err(|error| refuse(&error.to_string()))?;
            let is_within_reach = |other: &Mount| matches!(&other.source, Source::Path(dir) if other.is_writable && given.starts_with(dir));
            if real != given && others.iter().any(is_within_reach) {
                return Err(refuse("it goes through a symbolic link that the container could change"));
            }
            forbidden.check(&real).map_err(|problem| refuse(&problem))?;
            Source::Path(real)
        }
        _ => return Err(refuse("its source is neither an absolute path nor a volume's name")),
    };
    Ok(Mount { source, target: target.to_owned(), is_writable })
}

#[test]
fn a_forged_link_to_another_repository_mounts_only_the_directory() {
    let scratch = tempfile::tempdir().unwrap();
    let [work, other, home] = ["work", "other/.git/worktrees/x", "home"]
        .map(|name| scratch.path().canonicalize().unwrap().join(name));
    [&work, &other, &home].into_iter().for_each(|dir| fs::create_dir_all(dir).unwrap());
    let forbidden = Forbidden { home, others: Vec::new() };
    let mounted = || workspace(&work, Path::new("/nobody"), &Obeyed::default(), &forbidden).unwrap();
    fs::write(work.join(".git"), format!("gitdir: {}\n", other.display())).unwrap();
    assert_eq!(mounted(), [Mount::in_place(&work, true)]);
    fs::write(other.join("gitdir"), format!("{}\n", work.join(".git").display())).unwrap();
    assert!(
        mounted().contains(&Mount::in_place(&other, true))
            && mounted().contains(&Mount::in_place(&work.join(".git"), false))
    );
}
