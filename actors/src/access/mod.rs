//! Who is calling, and what each kind of caller may do.

mod browsers;
mod caller;
mod contained;
mod read_only;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use troupe_protocol::command::SignIn;
use troupe_protocol::{Error, ErrorCode, SignedIn};
use uuid::Uuid;

use crate::{Runtime, registry};
pub(crate) use browsers::{Access, BROWSERS, IssueCode, Revoke, State};
pub use caller::Caller;

/// 244 random bits, as hex.
pub fn new_secret() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

pub(crate) fn digest(secret: &str) -> String {
    Sha256::digest(secret).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

impl Runtime {
    /// The operator and browsers are recognised without any actor, so they can inspect a stuck tree.
    pub async fn authenticate(&self, token: &str) -> Result<Caller, Error> {
        let services = &self.services;
        if same(token, &services.settings.operator_token) {
            return Ok(Caller::operator());
        }
        if let Some(id) = token.split_once('.').and_then(|(id, _)| id.parse().ok()) {
            let block = services.registry.insist(registry::Get(id)).await?;
            if let Some(block) = block.filter(|block| same(token, &block.record().token())) {
                block.touch();
                return Ok(Caller::of_block(block));
            }
        } else if let Some(browser) = services.store.get(BROWSERS, digest(token))? {
            return Ok(Caller::of_browser(browser, services));
        }
        Err(Error::new(ErrorCode::Unauthorized, "this token is not valid here, or its block was closed"))
    }

    /// Trades a one-time code for a browser's token.
    pub async fn sign_in(&self, request: SignIn) -> Result<SignedIn, Error> {
        self.services.access.ask(browsers::Redeem(request)).await?
    }
}
