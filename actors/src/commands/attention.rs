//! Listing, opening and answering calls to action.

use troupe_protocol::command::{AnswerCall, GetCall, ListCalls, OpenCall};
use troupe_protocol::{Call, CallList, CallOption, Error, ErrorCode, Outcome, Policy, limits};

use super::Run;
use super::messages::check_text;
use crate::attention::{CallHandle, Find, Lifetime, List, Raise};
use crate::block::BlockHandle;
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
        let lifetime =
            if self.while_awaited == Some(true) { Lifetime::WhileAwaited } else { Lifetime::Durable };
        let call = runtime.services.attention.insist(Raise(call, lifetime)).await??;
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
    /// Fails unless the agent's policy allows what it wants done, or leaves it to a person who does.
    pub(super) async fn ask_permission(&self, agent: &BlockHandle, what: &str) -> Result<(), Error> {
        let refusal = match agent.spec()?.policy {
            Policy::Allow => return Ok(()),
            Policy::Deny => "this agent's permission policy is `deny`",
            Policy::Ask => {
                let raise = Raise(Call::permission(Some(agent.id), what, now_ms()), Lifetime::ThisRun);
                let call = Withdrawing(self.services.attention.insist(raise).await??);
                if call.0.outcome().await?.allows() {
                    return Ok(());
                }
                "the person did not allow this"
            }
        };
        Err(Error::new(ErrorCode::Forbidden, refusal))
    }
}
