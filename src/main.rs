//! The `troupe` binary: the CLI, the keeper, and the server that the keeper runs.
//!
//! These are thin edges. What a command does is in `troupe-actors`, and what it says is in
//! `troupe-protocol`.

mod cli;
mod config;
mod failure;
mod home;
mod http;
mod keeper;
mod log;
mod mcp;
mod server;
mod ssh;

fn main() -> std::process::ExitCode {
    cli::main()
}
