//! What an agent has used, counted once, and what happens when that passes its budget.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use troupe_protocol::{BlockId, Call, EntryBody, TurnStatus, Usage};

use super::super::driver::Dialect;
use super::{Conversation, Cut, Effect};

const AT_BUDGET: &str = "the agent was stopped at its budget";

/// Two sums of the same dollars can differ by this.
const ROUNDING: f64 = 1e-9;

/// Agents cut what a tool printed before their model reads it.
const TOOL_OUTPUT_TOKENS: u64 = 4_000;

/// Zero dollars or tokens is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Budget {
    pub dollars: f64,
    pub tokens: u64,
    /// Turns a budget in dollars into one in tokens, for an agent that reports no cost.
    pub dollars_per_million_tokens: f64,
}

/// What has been spent, and where things stand with the person.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Purse {
    own: Usage,
    /// The running total that the agent last reported.
    reported: Usage,
    /// What was estimated since then, which its next total includes.
    advanced: Usage,
    /// Its conversation began elsewhere, so its next total is mostly not ours.
    pub is_adopted: bool,
    /// What each agent that it opened has used, always with a cost, and with that of its own agents.
    others: BTreeMap<BlockId, Usage>,
    /// The dollars and the tokens that had been used when the person last allowed more.
    allowed_from: (f64, u64),
    /// It was stopped in the middle of its work.
    was_cut: bool,
    /// The person said no. The messages that wait are to fail, and the next one asks again.
    is_refused: bool,
    pub call: Option<Call>,
    /// The agent that opened this one is over its budget.
    #[serde(skip)]
    is_held_by_opener: bool,
}

/// The least that a turn has used since its agent last said, going by what it has shown.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Estimate {
    usage: Usage,
    /// The tokens that each request to the model reads again.
    pub context: u64,
}

/// Tokens, with a read from a cache as a tenth of one.
fn weight(usage: Usage) -> f64 {
    usage.tokens().saturating_add(usage.cached_read_tokens / 10) as f64
}

impl Purse {
    pub fn start_counting_afresh(&mut self) {
        (self.reported, self.advanced, self.is_adopted) = Default::default();
    }
}

impl Conversation {
    pub fn usage(&self) -> Usage {
        self.purse.own
    }

    pub(super) fn spend(&mut self, usage: Usage) {
        if usage != Usage::default() {
            self.purse.own += usage;
            if let Some(turn) = &mut self.turn {
                (turn.usage, turn.unreported.usage) = (turn.usage + usage, Usage::default());
            }
            self.charge_opener();
        }
    }

    /// An agent that reports only at a turn's end would otherwise pass its budget by a whole turn.
    pub(super) fn estimate(&mut self, entry: &EntryBody) {
        let reports_late = matches!(self.dialect(), Some(Dialect::Acp | Dialect::CodexExec));
        let Some(turn) = self.turn.as_mut().filter(|_| reports_late) else { return };
        let (Estimate { usage, context }, tokens) =
            (&mut turn.unreported, |text: &str| text.len() as u64 / 4);
        let (read, written) = match entry {
            EntryBody::Text { text } | EntryBody::Thinking { text } => (0, tokens(text)),
            EntryBody::ToolCall { input, .. } => (0, tokens(&input.to_string())),
            EntryBody::ToolResult { output, .. } => (tokens(output).min(TOOL_OUTPUT_TOKENS), 0),
            _ => return,
        };
        let is_request = matches!(entry, EntryBody::ToolCall { .. }) && turn.open_tools == 0;
        let cached_read_tokens = if is_request { *context } else { 0 };
        *usage +=
            Usage { input_tokens: read, output_tokens: written, cached_read_tokens, ..Usage::default() };
        *context = context.saturating_add(read + written);
    }

    /// A turn that was cut short may never be reported.
    pub(super) fn spend_unreported(&mut self, status: TurnStatus) {
        let cut = self.turn.as_ref().filter(|_| status != TurnStatus::Completed);
        let usage = cut.map(|turn| turn.unreported.usage).unwrap_or_default();
        self.purse.advanced += usage;
        self.spend(usage);
    }

    /// In dollars too, if the agent's own reports are.
    fn priced(&self, usage: Usage) -> Usage {
        let own = self.purse.own;
        let rate = own.cost_usd.filter(|_| usage.tokens() > 0).map(|cost| cost / weight(own).max(1.0));
        Usage { cost_usd: rate.map(|rate| rate * weight(usage)), ..usage }
    }

    /// A total that has fallen comes from a counter that started again.
    pub(super) fn spend_up_to(&mut self, total: Usage) {
        let before = std::mem::replace(&mut self.purse.reported, total);
        if std::mem::take(&mut self.purse.is_adopted) {
            return self
                .note("the agent's total includes the earlier conversation, so counting starts from here");
        }
        let went_on = total.cost_usd.map(|cost| cost + ROUNDING) >= before.cost_usd
            && total.tokens() >= before.tokens();
        let advanced = std::mem::take(&mut self.purse.advanced);
        self.spend(if went_on { total.beyond(before).beyond(advanced) } else { total });
    }

    pub fn charged(&mut self, by: BlockId, total: Usage) {
        if self.purse.others.insert(by, total) != Some(total) {
            self.charge_opener();
        }
    }

    pub fn set_held_by_opener(&mut self, is_held: bool) {
        self.purse.is_held_by_opener = is_held;
    }

    fn charge_opener(&mut self) {
        self.outbox.push_back(Effect::Charge(self.family_usage()));
    }

    /// What it and the agents that it opened have used, with an estimate where no cost is reported.
    fn family_usage(&self) -> Usage {
        let unreported = self.turn.as_ref().map(|turn| turn.unreported.usage).unwrap_or_default();
        let own = self.purse.own + self.priced(unreported);
        let estimate = weight(own) * self.rules.budget.dollars_per_million_tokens / 1e6;
        self.purse
            .others
            .values()
            .fold(Usage { cost_usd: own.cost_usd.or(Some(estimate)), ..own }, |sum, other| sum + *other)
    }

    /// The total in dollars at which it stops.
    pub(super) fn dollar_limit(&self) -> Option<f64> {
        (self.rules.budget.dollars > 0.0).then_some(self.purse.allowed_from.0 + self.rules.budget.dollars)
    }

    pub fn dollars_left(&self) -> Option<f64> {
        Some(self.dollar_limit()? - self.family_usage().cost_usd?).filter(|left| *left > 0.0)
    }

    /// What it has used up, in words.
    fn excess(&self) -> Option<String> {
        let (budget, used) = (self.rules.budget, self.family_usage());
        let dollars = used.cost_usd.unwrap_or_default();
        // Claude says what a turn cost only at its end, and keeps to the budget by itself until then.
        let is_told_later = self.purse.own.cost_usd.is_none()
            && self.is_busy()
            && self.process.as_ref().is_some_and(|p| p.dialect.reports_cost());
        if self.dollar_limit().is_some_and(|limit| dollars >= limit && !is_told_later) {
            let about = if self.purse.own.cost_usd.is_none() {
                format!("{} tokens, about ", used.tokens())
            } else {
                String::new()
            };
            Some(format!("{about}${dollars:.4}, and its budget is ${}", budget.dollars))
        } else if budget.tokens > 0
            && used.tokens() >= self.purse.allowed_from.1.saturating_add(budget.tokens)
        {
            Some(format!("{} tokens, and its budget is {}", used.tokens(), budget.tokens))
        } else {
            None
        }
    }

    pub fn is_over_budget(&self) -> bool {
        self.purse.is_held_by_opener || self.excess().is_some()
    }

    /// Stops the turn and asks the person; or, if the budget has been raised, stops asking.
    pub fn check_budget(&mut self) {
        if self.is_over_budget()
            && self.turn.as_ref().is_some_and(|turn| turn.cut.is_none() && !turn.has_answered())
        {
            self.purse.was_cut = true;
            self.cut(TurnStatus::Aborted, AT_BUDGET);
        }
        match self.excess() {
            Some(excess) if self.purse.call.is_none() && !self.purse.is_refused => {
                let text = format!("Let it spend as much again? It has used {excess}.");
                self.purse.call = Some(Call::permission(self.block, &text, self.now_ms));
            }
            Some(_) => {}
            None if self.purse.is_held_by_opener => {}
            None => {
                self.purse.is_refused = false;
                self.purse.call.take().iter().for_each(|call| self.withdraw_call(call));
                if std::mem::take(&mut self.purse.was_cut) {
                    self.owed = Some(
                        "You were stopped at a budget, which has been raised. Go on where you left off."
                            .to_owned(),
                    );
                }
            }
        }
    }

    /// The turn completed in spite of the cut, so there is nothing to tell it to go on with.
    pub(super) fn finished_after_all(&mut self) {
        self.purse.was_cut = false;
    }

    /// Claude says what a turn cost only at its end, so one that its process did not finish is estimated.
    pub(super) fn price_unfinished_turn(&mut self) {
        let Some(unpriced) = self
            .turn
            .as_ref()
            .map(|turn| turn.usage)
            .filter(|usage| usage.cost_usd.is_none() && usage.tokens() > 0)
        else {
            return;
        };
        let priced = Some(self.purse.own.beyond(unpriced)).filter(|priced| priced.tokens() > 0);
        let rate = priced.and_then(|priced| Some(priced.cost_usd? / weight(priced)));
        let cost = weight(unpriced) * rate.unwrap_or(self.rules.budget.dollars_per_million_tokens / 1e6);
        self.note(&format!("the cost of this turn was not reported, and is estimated at ${cost:.4}"));
        self.spend(Usage { cost_usd: Some(cost), ..Usage::default() });
    }

    /// Claude keeps to its budget by itself, and reports that as a failed turn.
    pub(super) fn blame_budget(&mut self) {
        if self.is_over_budget() {
            self.purse.was_cut = true;
            let cut = Cut { status: TurnStatus::Aborted, why: AT_BUDGET.to_owned(), at_ms: self.now_ms };
            self.turn.iter_mut().for_each(|turn| _ = turn.cut.get_or_insert_with(|| cut.clone()));
        }
    }

    pub(super) fn budget_answered(&mut self, allows: bool) {
        let used = self.family_usage();
        match allows {
            true => self.purse.allowed_from = (used.cost_usd.unwrap_or_default(), used.tokens()),
            false => (self.purse.is_refused, self.purse.was_cut) = (true, false),
        }
        self.check_budget();
    }

    pub fn is_budget_refused(&self) -> bool {
        self.purse.is_refused
    }

    /// There is new work for it, so the person is asked again.
    pub fn ask_for_budget_again(&mut self) {
        self.purse.is_refused = false;
    }
}
