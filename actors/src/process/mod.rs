//! Processes and their descriptors. Everything that is particular to Linux is in `linux`.

pub mod environment;
mod keeper;
pub mod link;
mod linux;
mod spawn;
mod sys;

pub use keeper::{Adopted, Hello, Keeper, KeeperError, Line};
pub use linux::{Mark, Process, Usage, become_subreaper, move_to_file, watch_folder, with_short_path};
pub use spawn::{Spawned, Stdio, spawn};
pub(crate) use sys::give_back_memory;
pub use sys::{Detach, detach, watch};
