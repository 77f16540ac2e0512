//! An agent's requests for permission and its questions, as calls to action.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use troupe_protocol::{Call, CallKey, CallOption, EntryBody, Outcome, Policy};

use super::super::driver::{Ask, Decision};
use super::{Conversation, Effect, Shown};

/// Requests open at once. More are denied.
const OPEN_ASKS: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OpenAsk {
    pub ask: Ask,
    /// One request can hold several questions, which are put one at a time.
    answers: Vec<String>,
    call: Call,
}

/// `always`, `always-2` and so on.
fn lasting_id(at: usize) -> String {
    if at == 0 { "always".to_owned() } else { format!("always-{}", at + 1) }
}

impl Conversation {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.asks.iter().map(|open| &open.call).chain(&self.purse.call)
    }

    pub fn overwrite_of(&self, key: CallKey) -> Option<&(PathBuf, String)> {
        self.asks.iter().find(|open| open.call.key == key)?.ask.overwrites.as_ref()
    }

    pub(super) fn open_ask(&mut self, ask: Ask) {
        self.made_progress();
        let call = self.call_for(&ask, 0);
        let (key, is_permission) = (call.key, ask.questions.is_empty());
        self.asks.push(OpenAsk { ask, answers: Vec::new(), call });
        let answer = match self.rules.policy {
            _ if self.asks.len() > OPEN_ASKS || self.turn.as_ref().is_some_and(|turn| turn.cut.is_some()) => {
                None
            }
            Policy::Allow if is_permission => Some(Call::ALLOW),
            Policy::Deny if is_permission => Some(Call::DENY),
            _ => return,
        };
        self.settle(
            key,
            answer.map_or(Outcome::Cancelled, |answer| Outcome::Answered { answer: answer.to_owned() }),
        );
    }

    fn call_for(&self, ask: &Ask, question: usize) -> Call {
        if let Some((text, options)) = ask.questions.get(question) {
            return Call::question(self.block, text, options.clone(), self.now_ms);
        }
        let mut call = Call::permission(self.block, &ask.what, self.now_ms);
        let lasting = ask
            .lasting
            .iter()
            .enumerate()
            .map(|(at, label)| CallOption { id: lasting_id(at), label: label.clone() });
        call.options.extend(lasting);
        call
    }

    /// A call has ended. Anything but an answer denies the request.
    pub fn settle(&mut self, key: CallKey, outcome: Outcome) {
        self.active_ms = self.now_ms;
        let answer = if let Outcome::Answered { answer } = outcome { Some(answer) } else { None };
        if let Some(call) = self.purse.call.take_if(|call| call.key == key) {
            self.show_call(&call, answer.clone());
            return self.budget_answered(answer.as_deref() == Some(Call::ALLOW));
        }
        let Some(OpenAsk { ask, mut answers, call }) =
            self.asks.extract_if(.., |open| open.call.key == key).next()
        else {
            return;
        };
        self.show_call(&call, answer.clone());
        let decision = match answer {
            Some(answer) if !ask.questions.is_empty() => {
                answers.push(answer);
                if answers.len() < ask.questions.len() {
                    let call = self.call_for(&ask, answers.len());
                    return self.asks.push(OpenAsk { ask, answers, call });
                }
                Decision::Answers(answers)
            }
            Some(answer) if answer == Call::ALLOW => Decision::Allow,
            Some(answer) => (0..ask.lasting.len())
                .find(|at| lasting_id(*at) == answer)
                .map_or(Decision::Deny, Decision::AllowForGood),
            None => Decision::Deny,
        };
        self.drive(|driver, out| driver.answer(&ask, decision, out));
    }

    pub(super) fn withdraw(&mut self, which: impl Fn(&OpenAsk) -> bool) {
        for open in self.asks.extract_if(.., |open| which(open)).collect::<Vec<_>>() {
            self.withdraw_call(&open.call);
        }
    }

    pub(super) fn withdraw_call(&mut self, call: &Call) {
        self.show_call(call, None);
        self.outbox.push_back(Effect::Withdraw(call.key));
    }

    fn show_call(&mut self, call: &Call, answer: Option<String>) {
        self.shown.push(Shown::Entry(EntryBody::Permission {
            key: call.key,
            text: call.text.clone(),
            answer,
        }));
    }
}
