//! The troupe runtime: a tree of supervised actors, with no HTTP in it.
//!
//! [`Runtime`] starts the tree and runs [`commands`] against it. Each line of `troupe tree` has a
//! folder here: `store`, `bus`, `access`, `registry`, `block`, `container`, `messaging`, `attention`, `metrics`,
//! `watchdog`, `cluster` and `client`. Below them, [`kernel`] supervises actors and [`process`] handles processes.

mod access;
mod attention;
pub mod block;
mod bus;
mod checkout;
pub mod client;
mod cluster;
pub mod commands;
pub mod container;
pub mod kernel;
mod messaging;
mod metrics;
pub mod process;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod registry;
mod runtime;
mod settings;
mod store;
mod watchdog;

pub use access::{Caller, new_secret};
pub use runtime::{Runtime, Threads};
pub use settings::{
    Alerts, ClusterRules, ContainerRules, Format, HostRules, MessageRules, Provider, Settings, TimeLimits,
};
pub use store::archive;

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
