//! Listing, opening and answering calls to action.

use troupe_protocol::command::{AnswerCall, GetCall, ListCalls, OpenCall};
use troupe_protocol::{BlockId, Call, CallList, CallOption, Error, ErrorCode, Outcome, limits};

use super::Run;
use super::messages::check_text;
use crate::attention::{CallHandle, Find, Lifetime, List, Raise};
use crate::{Caller, Runtime, now_ms};

impl Run for ListCalls {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<CallList, Error> {
        Ok(CallList { attention: runtime.services.attention.insist(List).await? })
    }
}

impl Run for OpenCall {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Call, Error> {
        check_text(&self.text)?;
        let options = self.options.unwrap_or_default();
        let fits = |option: &String| (1..=limits::CALL_TEXT_CHARS).contains(&option.trim().chars().count());
        if options.len() > limits::CALL_OPTIONS || !options.iter().all(fits) {
            let (count, chars) = (limits::CALL_OPTIONS, limits::CALL_TEXT_CHARS);
            return Err(Error::invalid(format!(
                "a call has at most {count} options, of 1 to {chars} characters"
            )));
        }
        let options = options.into_iter().map(|id| CallOption { label: id.clone(), id }).collect();
        let call = Call::question(caller.block_id(), &self.text, options, now_ms());
        let call = runtime.services.attention.insist(Raise(call, Lifetime::Durable)).await??;
        call.listed().await.map(|()| call.describe())
    }
}

impl Run for GetCall {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Call, Error> {
        let call = runtime.services.attention.insist(Find(self.key)).await??;
        if self.wait == Some(true) {
            call.outcome().await?;
        }
        Ok(call.describe())
    }
}

impl Run for AnswerCall {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Call, Error> {
        caller.must_be_operator("answer a call to action")?;
        let call = runtime.services.attention.insist(Find(self.key)).await??;
        let answer = call.describe().accept(&self.answer)?;
        check_text(&answer)?;
        call.settle(Outcome::Answered { answer }).await.map(|()| call.describe())
    }
}

/// Cancels a call when the request that raised it goes away.
struct Withdrawing(CallHandle);

impl Drop for Withdrawing {
    fn drop(&mut self) {
        drop(self.0.settle(Outcome::Cancelled));
    }
}

impl Runtime {
    /// Puts something that an agent wants done to the person, and fails unless they allow it.
    pub(super) async fn ask_permission(&self, agent: BlockId, what: &str) -> Result<(), Error> {
        let raise = Raise(Call::permission(agent, what, now_ms()), Lifetime::ThisRun);
        let call = Withdrawing(self.services.attention.insist(raise).await??);
        match call.0.outcome().await?.allows() {
            true => Ok(()),
            false => Err(Error::new(ErrorCode::Forbidden, "the person did not allow this")),
        }
    }
}
