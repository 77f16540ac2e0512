//! Removing what this home has made in an engine and no longer needs. Labels say what is ours.

use std::path::PathBuf;
use std::sync::Arc;

use troupe_protocol::BlockId;

use super::engine::Engine;
use super::fault::Fault;
use super::{ENGINES, GIT_FOLDERS, home_label, mounts};
use crate::registry;
use crate::runtime::Services;
use crate::store::Batch;

/// Removes the containers and volumes of `closing`, and of any block that no longer exists. It asks only
/// the engines that this home has used.
pub(crate) async fn reclaim(services: Arc<Services>, closing: Option<BlockId>) {
    let sockets: Vec<PathBuf> = services.store.all(ENGINES).unwrap_or_default();
    for socket in sockets {
        if let Err(fault) = sweep(&services, socket, closing).await {
            tracing::warn!("containers that are no longer needed are left until the next start: {fault}");
        }
    }
}

async fn sweep(services: &Services, socket: PathBuf, closing: Option<BlockId>) -> Result<(), Fault> {
    let (engine, home) = (Engine::at(socket).await?, home_label(&services.settings));
    let is_gone = async |label: &str| match label.parse() {
        Ok(id) => has_closed(services, id, closing).await,
        Err(_) => false,
    };
    for (id, block) in engine.containers(&home).await? {
        if is_gone(&block).await {
            // Another sweep may be removing it too.
            engine.remove(&id).await.unwrap_or_else(|fault| {
                tracing::warn!("the container of the block {block} is left: {fault}")
            });
        }
    }
    for (volume, block) in engine.volumes(&home).await? {
        if block.is_none() || is_gone(&block.unwrap_or_default()).await {
            engine.remove_if_unused(&volume).await;
        }
    }
    let mut folders = services.store.all(GIT_FOLDERS).unwrap_or_default();
    for (block, folder) in folders.clone() {
        if has_closed(services, block, closing).await {
            drop(services.store.commit(Batch::default().remove(GIT_FOLDERS, block)).await);
            folders = services.store.all(GIT_FOLDERS).unwrap_or(folders);
            if folders.iter().all(|(_, other)| *other != folder) {
                mounts::tidy(&folder);
            }
        }
    }
    Ok(())
}

async fn has_closed(services: &Services, id: BlockId, closing: Option<BlockId>) -> bool {
    Some(id) == closing
        || services.registry.insist(registry::Get(id)).await.is_ok_and(|block| block.is_none())
}
