//! What a launcher and a list of blocks show: which agents there are, and where each block works.

use std::path::Path;

use troupe_protocol::command::{ListPlaces, ListProviders};
use troupe_protocol::{Error, Place, ProviderInfo, meta};

use super::{Run, blocking};
use crate::block::{BlockHandle, locate_program};
use crate::process::Process;
use crate::process::environment::expand_home;
use crate::{Caller, Runtime, checkout};

impl Run for ListProviders {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<ProviderInfo>, Error> {
        let mut env = runtime.login_environment().await;
        let [path, home] = ["PATH", "HOME"].map(|name| env.remove(name).unwrap_or_default());
        let describe = |(name, provider): (&String, &crate::Provider)| ProviderInfo {
            name: name.clone(),
            is_installed: locate_program(&provider.command, &path, Path::new("/"), Path::new(&home))
                .is_some(),
            has_tui: provider.tui.is_some(),
            install: provider.install.clone(),
            caution: provider.caution.clone(),
        };
        Ok(runtime.services.settings.providers.iter().map(describe).collect())
    }
}

impl Run for ListPlaces {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<Place>, Error> {
        let blocks = runtime.blocks_of(None).await?;
        blocking(move || blocks.iter().filter_map(place_of).collect()).await
    }
}

fn place_of(block: &BlockHandle) -> Option<Place> {
    let (record, home) =
        (block.record(), block.services.settings.environment.get("HOME").map_or("/", String::as_str));
    let given = record.meta.get(meta::CMD_CWD).and_then(|cwd| cwd.as_str()).unwrap_or("~");
    if let Some(host) = record.host() {
        return Some(Place { blockid: block.id, cwd: format!("{host}:{given}"), branch: None });
    }
    let running =
        block.status().shellprocpid.filter(|_| !block.is_contained()).and_then(|pid| Process(pid).cwd());
    let cwd = running.unwrap_or_else(|| Path::new(home).join(expand_home(Path::new(given), home)));
    let shown =
        cwd.strip_prefix(home).map_or(cwd.clone(), |rest| Path::new("~").join(rest).components().collect());
    record.controller.map(|_| Place {
        blockid: block.id,
        cwd: shown.display().to_string(),
        branch: checkout::branch_of(&cwd),
    })
}
