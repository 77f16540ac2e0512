//! Who is calling. Tokens are checked here, and the `access` actor signs browsers in.

mod caller;
mod contained;

use std::time::Duration;

use actix::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use troupe_protocol::command::SignIn;
use troupe_protocol::{Error, ErrorCode, SignedIn};
use uuid::Uuid;

use crate::kernel::{Kept, Supervised};
use crate::store::{Batch, Store, Table};
use crate::{Runtime, now_ms, registry};
pub use caller::Caller;

const CODE_LIFETIME: Duration = Duration::from_secs(10 * 60);

/// Both are keyed by the secret's digest, so the store cannot be read for one.
const CODES: Table<Code> = Table::new("signin-code");
const BROWSERS: Table<Browser> = Table::new("browser");

#[derive(Serialize, Deserialize)]
struct Code {
    digest: String,
    expires_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct Browser {
    signed_in_ms: u64,
}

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
        } else if services.store.get(BROWSERS, digest(token))?.is_some() {
            return Ok(Caller::operator());
        }
        Err(Error::new(ErrorCode::Unauthorized, "this token is not valid here, or its block was closed"))
    }

    /// Trades a one-time code for a browser's token.
    pub async fn sign_in(&self, SignIn { code }: SignIn) -> Result<SignedIn, Error> {
        self.services.access.ask(Redeem(code)).await?
    }
}

/// Its handlers finish their commits one at a time, which is what makes a code work only once.
pub(crate) struct Access {
    store: Kept<Self>,
}

impl Supervised for Access {
    const KIND: &'static str = "access";
    const MAILBOX: usize = 256;
    type Kept = Store;

    fn incarnate(store: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { store })
    }
}

impl Actor for Access {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.wait(self.store.barrier().into_actor(self).map(|_, _, _| ()));
    }
}

/// Replies with the code and when it expires.
#[derive(Message)]
#[rtype(result = "Result<(String, u64), Error>")]
pub(crate) struct IssueCode;

impl Handler<IssueCode> for Access {
    type Result = AtomicResponse<Self, Result<(String, u64), Error>>;

    fn handle(&mut self, _: IssueCode, _: &mut Context<Self>) -> Self::Result {
        let store = self.store.clone();
        AtomicResponse::new(Box::pin(fut::wrap_future(async move {
            let expired = store.all(CODES)?.into_iter().filter(|code| code.expires_ms < now_ms());
            let batch = expired.fold(Batch::default(), |batch, code| batch.remove(CODES, code.digest));
            let secret = new_secret();
            let code =
                Code { digest: digest(&secret), expires_ms: now_ms() + CODE_LIFETIME.as_millis() as u64 };
            store.commit(batch.put(CODES, &code.digest, &code)).await?;
            Ok((secret, code.expires_ms))
        })))
    }
}

#[derive(Message)]
#[rtype(result = "Result<SignedIn, Error>")]
struct Redeem(String);

impl Handler<Redeem> for Access {
    type Result = AtomicResponse<Self, Result<SignedIn, Error>>;

    fn handle(&mut self, Redeem(secret): Redeem, _: &mut Context<Self>) -> Self::Result {
        let store = self.store.clone();
        AtomicResponse::new(Box::pin(fut::wrap_future(async move {
            let Some(code) = store.get(CODES, digest(&secret))?.filter(|code| code.expires_ms >= now_ms())
            else {
                let message = "this sign-in link was used or has expired; run `troupe` for a new one";
                return Err(Error::new(ErrorCode::Unauthorized, message));
            };
            let token = new_secret();
            let batch = Batch::default().remove(CODES, code.digest);
            store.commit(batch.put(BROWSERS, digest(&token), &Browser { signed_in_ms: now_ms() })).await?;
            Ok(SignedIn { token })
        })))
    }
}
