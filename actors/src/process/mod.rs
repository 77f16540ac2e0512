//! Processes and their descriptors. What only Linux offers is in `linux`, and what needs `unsafe` in `sys`.

pub mod environment;
mod keeper;
pub mod link;
mod linux;
mod spawn;
mod sys;

pub use keeper::{Adopted, Hello, Keeper, KeeperError, Line};
pub use linux::{
    Mark, Process, Usage, become_subreaper, move_to_file, pty_use, watch_folder, with_short_path,
};
pub use spawn::{Spawned, Stdio, spawn};
pub(crate) use sys::give_back_memory;
pub use sys::{Detach, detach, raise_descriptor_limit, watch};
