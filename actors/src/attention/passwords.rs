//! Passwords, from the person's answer until their asker fetches them. They are nowhere else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use troupe_protocol::CallKey;

/// An asker that has not come by then has died.
const KEPT_FOR: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub(crate) struct Passwords(Arc<Mutex<HashMap<CallKey, String>>>);

impl Passwords {
    /// The first for a call counts, as its first answer does.
    pub fn keep(&self, key: CallKey, password: String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(password);
        let passwords = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            passwords.take(key);
        });
    }

    pub fn take(&self, key: CallKey) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&key)
    }
}
