//! The pages that are open, and the blocks that each shows.

use std::collections::BTreeMap;

use tokio::sync::watch;
use troupe_protocol::{BlockId, Window};
use uuid::Uuid;

#[derive(Clone, Default)]
pub(crate) struct Windows(watch::Sender<BTreeMap<Uuid, Window>>);

/// One socket's place among them, for as long as this is kept.
pub(crate) struct Seat {
    windows: Windows,
    id: Uuid,
}

impl Windows {
    pub fn seat(&self) -> Seat {
        Seat { windows: self.clone(), id: Uuid::new_v4() }
    }

    pub fn showing(&self, block: Option<BlockId>) -> Vec<String> {
        let windows = self.0.borrow();
        let showing =
            windows.values().filter(|window| block.is_some_and(|block| window.block_ids.contains(&block)));
        showing.map(|window| window.window_id.to_string()).collect()
    }

    pub(super) async fn until_one_is_open(&self) {
        drop(self.0.subscribe().wait_for(|windows| !windows.is_empty()).await);
    }

    pub(super) async fn until_none_is_open(&self) {
        drop(self.0.subscribe().wait_for(BTreeMap::is_empty).await);
    }
}

impl Seat {
    pub fn show(&self, window: Window) {
        self.windows.0.send_modify(|windows| _ = windows.insert(self.id, window));
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.windows.0.send_if_modified(|windows| windows.remove(&self.id).is_some());
    }
}
