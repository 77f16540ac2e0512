//! Only the messages that ended last are kept.

use troupe_protocol::{RequestId, limits};

use super::{BODIES, Change, HEADERS, Messaging};
use crate::store::{Store, StoreError, Table};

const ENDED: Table<RequestId> = Table::new("message-ended");
const COUNT: Table<u64> = Table::new("message-ended-count");

pub(super) fn count(store: &Store) -> Result<u64, StoreError> {
    Ok(store.get(COUNT, "all")?.unwrap_or(0))
}

impl Messaging {
    pub(super) fn retire(&mut self, id: &RequestId, change: &mut Change) {
        self.ended += 1;
        let place = format!("{:016}", self.ended % limits::ENDED_MESSAGES);
        if self.ended > limits::ENDED_MESSAGES
            && let Ok(Some(oldest)) = self.state.services.store.get(ENDED, &place)
        {
            change.remove(HEADERS, &oldest);
            change.remove(BODIES, &oldest);
        }
        change.put(ENDED, place, id);
        change.put(COUNT, "all", &self.ended);
    }
}
