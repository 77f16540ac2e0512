//! Listing, opening and answering calls to action.

use troupe_protocol::command::{AnswerCall, CancelCall, GetCall, ListCalls, OpenCall};
use troupe_protocol::text::{is_web_address, printable};
use troupe_protocol::{Call, CallKind, CallList, CallOption, Error, ErrorCode, Outcome, Policy, limits};

use super::Run;
use super::messages::check_text;
use crate::attention::{CallHandle, Find, Lifetime, List, Raise};
use crate::block::BlockHandle;
use crate::{Caller, Runtime, TimeLimits, now_ms};

impl Run for ListCalls {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<CallList, Error> {
        Ok(CallList { attention: runtime.services.attention.insist(List).await? })
    }
}

pub(super) fn options_of(options: Option<Vec<String>>) -> Result<Vec<CallOption>, Error> {
    let (options, count, chars) =
        (options.unwrap_or_default(), limits::CALL_OPTIONS, limits::CALL_TEXT_CHARS);
    if options.len() > count
        || !options.iter().all(|option| (1..=chars).contains(&option.trim().chars().count()))
    {
        return Err(Error::invalid(format!(
            "a call has at most {count} options, of 1 to {chars} characters"
        )));
    }
    Ok(options.iter().map(|option| CallOption::new(option, option)).collect())
}

impl Run for OpenCall {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Call, Error> {
        let Self { text, kind, options, url, widget, timeout, while_awaited } = self;
        check_text(&text)?;
        let (options, block, now) = (options_of(options)?, caller.block_id(), now_ms());
        let implied = url.as_ref().map(|_| CallKind::Browser).or(widget.as_ref().map(|_| CallKind::Widget));
        let call = match (kind.or(implied).unwrap_or(CallKind::Question), url, &widget, options.is_empty()) {
            (CallKind::Question, None, None, _) => Call::question(block, &text, options, now),
            (kind @ (CallKind::Permission | CallKind::Consent), None, None, true) => {
                Call { kind, ..Call::permission(block, &text, now) }
            }
            (CallKind::Browser, Some(url), None, true) => Call::browser(block, &text, link(url)?, now),
            (kind @ CallKind::Widget, None, Some(widget), true) => Call {
                kind,
                ..Call::permission(block, &format!("{}\nbecause: {text}", runtime.vet(widget)?), now)
            },
            _ => {
                return Err(Error::invalid(
                    "`options` go with a question, `url` with `browser` and `widget` with `widget`; the last two need theirs",
                ));
            }
        };
        let timeout = timeout
            .map(TimeLimits::duration)
            .transpose()
            .map_err(|problem| Error::invalid(format!("timeout: {problem}")))?;
        let call = Call { expires_ms: timeout.map(|timeout| now + timeout.as_millis() as u64), ..call };
        let lifetime = if while_awaited == Some(true) { Lifetime::WhileAwaited } else { Lifetime::Durable };
        let call = runtime.services.attention.insist(Raise { call, lifetime, widget }).await??;
        call.listed().await.map(|()| call.describe())
    }
}

const URL_BYTES: usize = 8 << 10;

pub(super) fn link(url: String) -> Result<String, Error> {
    let is_link = is_web_address(&url)
        && url.len() <= URL_BYTES
        && !url.contains(char::is_whitespace)
        && printable(&url) == url;
    is_link.then_some(url).ok_or_else(|| {
        Error::invalid(format!(
            "a url begins with http:// or https://, has no spaces, and is at most {URL_BYTES} bytes"
        ))
    })
}

impl Run for CancelCall {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Call, Error> {
        const TO: &str = "cancel another's call";
        let call = runtime.services.attention.insist(Find(self.key)).await??;
        call.block_id().map_or_else(|| caller.must_be_operator(TO), |asker| caller.must_be(asker, TO))?;
        // Cancelling these is a kind of answer: it denies a tool, or hides a dialog.
        let about = call.describe();
        if about.kind == CallKind::Permission || about.in_terminal {
            caller.must_be_operator("cancel a request for permission")?;
        }
        call.settle(Outcome::Cancelled).await.map(|()| call.describe())
    }
}

impl Run for GetCall {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Call, Error> {
        let call = runtime.services.attention.insist(Find(self.key)).await??;
        caller.must_be_on_host_or(&[call.block_id()])?;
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
                let raise = Raise::new(Call::permission(Some(agent.id), what, now_ms()), Lifetime::ThisRun);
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
