//! Listing, opening and answering calls to action.

use troupe_protocol::command::{AnswerCall, CancelCall, GetCall, ListCalls, OpenCall};
use troupe_protocol::text::{is_web_address, printable};
use troupe_protocol::{
    Call, CallKind, CallList, CallOption, Error, ErrorCode, Outcome, Policy, limits, meta,
};

use super::Run;
use super::messages::check_text;
use crate::attention::{CallHandle, Find, Lifetime, List, Raise};
use crate::block::BlockHandle;
use crate::cluster::AnswerElsewhere;
use crate::{Caller, Runtime, TimeLimits, now_ms};

impl Run for ListCalls {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<CallList, Error> {
        let mut attention = runtime.services.attention.insist(List).await?;
        attention.extend(runtime.fleet().await.into_iter().flat_map(|fleet| fleet.calls));
        attention.sort_by_key(|call| call.since_ms);
        Ok(CallList { attention })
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
        let Self { text, kind, options, url, widget, timeout, while_awaited, secret } = self;
        check_text(&text)?;
        let (options, block, now) = (options_of(options)?, caller.block_id(), now_ms());
        let implied = url.as_ref().map(|_| CallKind::Browser).or(widget.as_ref().map(|_| CallKind::Widget));
        let call = match (kind.or(implied).unwrap_or(CallKind::Question), url, &widget, options.is_empty()) {
            (CallKind::Question, None, None, _) => Call::question(block, &text, options, now),
            (kind @ CallKind::Consent, None, None, true) if secret == Some(true) => Call {
                kind,
                is_secret: true,
                ..Call::question(block, &text, vec![CallOption::new(Call::DENY, "Deny")], now)
            },
            _ if secret == Some(true) => return Err(Error::invalid("`secret` goes with a `consent`")),
            (kind @ (CallKind::Permission | CallKind::Consent), None, None, true) => {
                Call { kind, ..Call::permission(block, &text, now) }
            }
            (CallKind::Browser, Some(url), None, true) => Call::browser(block, &text, checked_url(url)?, now),
            (kind @ CallKind::Widget, None, Some(widget), true) => Call {
                kind,
                ..Call::permission(block, &format!("{}\nbecause: {text}", runtime.check_widget(widget)?), now)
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

pub(super) fn checked_url(url: String) -> Result<String, Error> {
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
        let (call, is_asker) = (call.describe(), call.block_id() == caller.block_id());
        // A refusal or a timeout may have come before the password.
        let is_given = matches!(&call.outcome, Some(Outcome::Answered { answer }) if answer == meta::HIDDEN);
        let secret = (is_asker && is_given).then(|| runtime.passwords.take(call.key)).flatten();
        Ok(Call { outcome: secret.map(|answer| Outcome::Answered { answer }).or(call.outcome), ..call })
    }
}

impl Run for AnswerCall {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Call, Error> {
        caller.must_be_operator("answer a call to action")?;
        let call = match (
            runtime.services.attention.insist(Find(self.key.clone())).await?,
            &runtime.services.cluster,
        ) {
            (Err(absent), Some(cluster)) if absent.code == ErrorCode::NotFound => {
                return cluster
                    .ask(AnswerElsewhere { key: self.key, answer: self.answer })
                    .await??
                    .ok_or(absent);
            }
            (found, _) => found?,
        };
        let (about, mut answer) = (call.describe(), call.describe().accept(&self.answer)?);
        check_text(&answer)?;
        if about.is_secret && about.active && answer != Call::DENY {
            runtime.passwords.keep(about.key, std::mem::replace(&mut answer, meta::HIDDEN.to_owned()));
        }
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
                return self.must_be_allowed(Call::permission(Some(agent.id), what, now_ms())).await;
            }
        };
        Err(Error::new(ErrorCode::Forbidden, refusal))
    }

    /// Whatever its policy, the person is asked before an agent first uses their access to a host.
    pub(super) async fn consent_to_host(&self, agent: &BlockHandle, host: &str) -> Result<(), Error> {
        let file = agent.dir().join(format!("host.{}", crate::access::digest(host)));
        if !file.exists() {
            let text = format!("Let {} use your ssh access to {host}, from now on?", agent.label());
            self.must_be_allowed(Call {
                kind: CallKind::Consent,
                ..Call::permission(Some(agent.id), &text, now_ms())
            })
            .await?;
            drop(std::fs::create_dir_all(agent.dir()).and_then(|()| std::fs::write(file, "")));
        }
        Ok(())
    }

    async fn must_be_allowed(&self, call: Call) -> Result<(), Error> {
        let call = Withdrawing(self.services.attention.insist(Raise::new(call, Lifetime::ThisRun)).await??);
        let is_allowed = call.0.outcome().await?.allows();
        is_allowed
            .then_some(())
            .ok_or_else(|| Error::new(ErrorCode::Forbidden, "the person did not allow this"))
    }
}
