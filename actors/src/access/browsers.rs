//! The `access` actor: one-time codes, and the browsers that were signed in with them.

use std::time::Duration;

use actix::prelude::*;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use troupe_protocol::command::SignIn;
use troupe_protocol::text::{sanitised, shortened};
use troupe_protocol::{Browser, Error, ErrorCode, SignedIn, limits};

use super::{digest, new_secret};
use crate::kernel::{Kept, Supervised};
use crate::now_ms;
use crate::store::{Batch, Store, Table};

const CODE_LIFETIME: Duration = Duration::from_secs(10 * 60);
const LABEL_CHARS: usize = 80;

/// Both are keyed by the secret's digest, so the store gives no secret away. A browser's id is that digest.
const CODES: Table<Code> = Table::new("signin-code");
pub(crate) const BROWSERS: Table<Browser> = Table::new("browser");

#[derive(Serialize, Deserialize)]
struct Code {
    digest: String,
    expires_ms: u64,
    #[serde(default)]
    read_only: bool,
}

pub(crate) struct State {
    pub store: Store,
    /// Stirred once a browser has been signed out.
    pub revocations: watch::Sender<()>,
}

/// Its handlers finish their commits one at a time, which is what makes a code work only once.
pub(crate) struct Access {
    state: Kept<Self>,
}

impl Access {
    fn one_at_a_time<T: 'static, F: Future<Output = Result<T, Error>> + 'static>(
        &self,
        work: impl FnOnce(Store) -> F,
    ) -> AtomicResponse<Self, Result<T, Error>> {
        AtomicResponse::new(Box::pin(fut::wrap_future(work(self.state.store.clone()))))
    }
}

impl Supervised for Access {
    const KIND: &'static str = "access";
    const MAILBOX: usize = 256;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state })
    }
}

impl Actor for Access {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.wait(
            self.state
                .store
                .barrier()
                .into_actor(self)
                .map(|_, this, _| this.state.revocations.send_replace(())),
        );
    }
}

/// Replies with the code and when it expires.
#[derive(Message)]
#[rtype(result = "Result<(String, u64), Error>")]
pub(crate) struct IssueCode {
    pub read_only: bool,
}

impl Handler<IssueCode> for Access {
    type Result = AtomicResponse<Self, Result<(String, u64), Error>>;

    fn handle(&mut self, IssueCode { read_only }: IssueCode, _: &mut Context<Self>) -> Self::Result {
        self.one_at_a_time(async move |store| {
            let (expired, live): (Vec<_>, Vec<_>) =
                store.all(CODES)?.into_iter().partition(|code| code.expires_ms < now_ms());
            if live.len().max(store.all(BROWSERS)?.len()) >= limits::BROWSERS {
                let message = format!(
                    "there are {} browsers or unused links, which is the limit; see `troupe browsers`",
                    limits::BROWSERS
                );
                return Err(Error::new(ErrorCode::Busy, message));
            }
            let batch =
                expired.into_iter().fold(Batch::default(), |batch, code| batch.remove(CODES, code.digest));
            let (secret, expires_ms) = (new_secret(), now_ms() + CODE_LIFETIME.as_millis() as u64);
            let code = Code { digest: digest(&secret), expires_ms, read_only };
            store.commit(batch.put(CODES, &code.digest, &code)).await.map(|()| (secret, expires_ms))
        })
    }
}

#[derive(Message)]
#[rtype(result = "Result<SignedIn, Error>")]
pub(super) struct Redeem(pub SignIn);

impl Handler<Redeem> for Access {
    type Result = AtomicResponse<Self, Result<SignedIn, Error>>;

    fn handle(&mut self, Redeem(SignIn { code, label }): Redeem, _: &mut Context<Self>) -> Self::Result {
        self.one_at_a_time(async move |store| {
            let Some(code) = store.get(CODES, digest(&code))?.filter(|code| code.expires_ms >= now_ms())
            else {
                let message = "this sign-in link was used or has expired; run `troupe` for a new one";
                return Err(Error::new(ErrorCode::Unauthorized, message));
            };
            let (token, label) =
                (new_secret(), shortened(&sanitised(&label.unwrap_or_default()), LABEL_CHARS));
            let browser =
                Browser { id: digest(&token), label, read_only: code.read_only, signed_in_ms: now_ms() };
            let batch = Batch::default().remove(CODES, code.digest).put(BROWSERS, &browser.id, &browser);
            store.commit(batch).await.map(|()| SignedIn { token })
        })
    }
}

/// By its id, or a unique prefix of that.
#[derive(Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Revoke(pub String);

impl Handler<Revoke> for Access {
    type Result = AtomicResponse<Self, Result<(), Error>>;

    fn handle(&mut self, Revoke(id): Revoke, _: &mut Context<Self>) -> Self::Result {
        let revocations = self.state.revocations.clone();
        self.one_at_a_time(async move |store| {
            match store.starting_with(BROWSERS, &id)?.as_slice() {
                [only] if !id.is_empty() => store.commit(Batch::default().remove(BROWSERS, &only.id)).await?,
                _ => {
                    return Err(Error::not_found(format!(
                        "{id:?} is not the id of one browser; see `troupe browsers`"
                    )));
                }
            }
            revocations.send_replace(());
            Ok(())
        })
    }
}
