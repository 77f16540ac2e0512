//! Tokens and money.

use std::ops::{Add, AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// No token is in two of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_read_tokens: u64,
    pub cached_write_tokens: u64,
    /// Null where the agent reports none.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// What a token budget counts: all but the reads from a cache.
    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens).saturating_add(self.cached_write_tokens)
    }

    /// What a running total has gained.
    pub fn beyond(self, before: Self) -> Self {
        let cost_usd = self.cost_usd.map(|cost| (cost - before.cost_usd.unwrap_or_default()).max(0.0));
        Self { cost_usd, ..self.combine(before, u64::saturating_sub) }
    }

    fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        Self {
            input_tokens: each(self.input_tokens, other.input_tokens),
            output_tokens: each(self.output_tokens, other.output_tokens),
            cached_read_tokens: each(self.cached_read_tokens, other.cached_read_tokens),
            cached_write_tokens: each(self.cached_write_tokens, other.cached_write_tokens),
            cost_usd: None,
        }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(f64::add);
        Self { cost_usd, ..self.combine(other, u64::saturating_add) }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
