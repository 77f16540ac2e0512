//! Keeps a repository's config safe once its read-only mount has gone.
//!
//! Git on the host changes its config by replacing the file, and Linux then drops the mount. That first
//! change is the host's. From then until the container is made again, a change could be either side's, so
//! a setting that could name a command is taken out again, and the person is told.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use troupe_protocol::BlockId;

use crate::checkout::edit_git_config;
use crate::messaging::Submit;
use crate::process::watch_folder;
use crate::registry;
use crate::runtime::Services;

const FILE: &str = "git_guard.json";

#[derive(Serialize, Deserialize)]
struct Watch {
    config: PathBuf,
    /// Of the file that is mounted.
    inode: u64,
    /// The settings that the host's change left, each a key, a line end and a value.
    trusted: Option<BTreeSet<String>>,
}

/// The container has just been started with this file mounted.
pub(super) fn begin(block_dir: &Path, config: &Path) -> io::Result<()> {
    let watch = Watch { config: config.to_owned(), inode: config.metadata()?.ino(), trusted: None };
    std::fs::write(block_dir.join(FILE), serde_json::to_vec(&watch)?)
}

/// Nothing runs in the container any more.
pub(super) fn end(block_dir: &Path) {
    drop(std::fs::remove_file(block_dir.join(FILE)));
}

/// What `git push -u`, `git remote add` and editors write.
fn is_harmless(setting: &str) -> bool {
    let key = setting.lines().next().unwrap_or_default();
    matches!(
        key.split_once('.').zip(key.rsplit_once('.')).map(|((section, _), (_, name))| (section, name)),
        Some(
            ("branch", _)
                | ("user", "name" | "email")
                | ("remote", "url" | "pushurl" | "fetch" | "gh-resolved")
        )
    )
}

/// Nothing has run in the container lately, so a change is the host's.
async fn is_deserted(services: &Services, id: BlockId) -> bool {
    const LATELY: Duration = Duration::from_secs(5);
    let block = services.registry.insist(registry::Get(id)).await.ok().flatten();
    block.is_none_or(|block| block.status().shellprocpid.is_none() && block.idle_for() > LATELY)
        && match super::engine_of(services, id).await {
            Some(engine) => !engine.has_other_processes(&super::name_of(id)).await,
            None => true,
        }
}

/// Watches the config for as long as the container runs.
pub(super) async fn run(services: Arc<Services>, block: BlockId) -> io::Result<()> {
    let (file, env) = (services.settings.block_dir(block).join(FILE), &services.settings.environment);
    let mut watch: Watch = serde_json::from_slice(&std::fs::read(&file)?)?;
    let changes = crate::process::watch(watch_folder(watch.config.parent().unwrap_or(&watch.config))?)?;
    let mut seen = None;
    loop {
        let now = watch.config.metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()));
        let is_mounted = watch.trusted.is_none() && now.is_some_and(|(inode, ..)| inode == watch.inode);
        if std::mem::replace(&mut seen, now) != now && !is_mounted {
            let listed = edit_git_config(&watch.config, env, &["--list", "--null", "--no-includes"]).await;
            let settings: BTreeSet<_> =
                listed.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect();
            if is_deserted(&services, block).await {
                watch.trusted = None;
            }
            let trusted = watch.trusted.get_or_insert_with(|| settings.clone());
            for setting in settings.difference(trusted).filter(|setting| !is_harmless(setting)) {
                let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
                if edit_git_config(&watch.config, env, &["--unset-all", "--", key]).await.is_ok() {
                    let text = format!(
                        "{key} = {value:?} was taken out of {}, since the container of {} could have set it. If it was you, restart or close that block, and set it again.",
                        watch.config.display(),
                        block.short()
                    );
                    drop(services.messaging.tell(Submit::note(None, "attention".to_owned(), &text)));
                }
            }
            std::fs::write(&file, serde_json::to_vec(&watch)?)?;
        }
        let mut ready = changes.readable().await?;
        while ready
            .try_io(|events| Ok(rustix::io::read(events, &mut [0; 4_096])?))
            .is_ok_and(|read| read.is_ok())
        {}
    }
}
