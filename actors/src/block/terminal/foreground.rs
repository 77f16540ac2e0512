//! What is in a terminal's foreground, as the kernel tells it: the process group and the line modes.

use std::os::fd::OwnedFd;

use rustix::termios::LocalModes;
use troupe_protocol::BlockState;

use crate::process::Process;

/// Shells that leave line mode while they edit a command.
const EDITING_SHELLS: [&str; 9] = ["bash", "zsh", "fish", "ksh", "mksh", "tcsh", "nu", "pwsh", "elvish"];

/// Shells that may read their commands in line mode.
const PLAIN_SHELLS: [&str; 4] = ["sh", "dash", "ash", "csh"];

/// Programs that may have a shell's prompt behind them, out of our sight.
const RELAYS: [&str; 12] = [
    "ssh",
    "mosh-client",
    "sudo",
    "su",
    "doas",
    "tmux",
    "screen",
    "zellij",
    "docker",
    "podman",
    "kubectl",
    "troupe",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Foreground {
    /// A shell that waits for a command.
    Prompt,
    /// A shell that runs a script or a builtin.
    Shell,
    Relay,
    /// A known agent CLI, in its own interface.
    Agent,
    Program(Program),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Program {
    /// The kernel collects lines for it. Otherwise it has taken the keyboard for itself.
    pub line_mode: bool,
    pub echoes: bool,
    pub is_reading: bool,
    /// What it leaves unread goes to a shell.
    pub has_shell_behind: bool,
}

impl Foreground {
    pub fn of(pty: &OwnedFd, root: Process, agents: &[String]) -> Self {
        let (Ok(group), Ok(modes)) = (rustix::termios::tcgetpgrp(pty), rustix::termios::tcgetattr(pty))
        else {
            return Self::Shell;
        };
        let line_mode = modes.local_modes.contains(LocalModes::ICANON);
        let leader = Process(group.as_raw_nonzero().get().unsigned_abs());
        let family = leader.family();
        let name = leader.program().unwrap_or_default();
        let is_plain = PLAIN_SHELLS.contains(&&*name);
        if is_plain || EDITING_SHELLS.contains(&&*name) {
            // A shell's own children are its background jobs, unless it runs a script.
            let arguments = leader.arguments();
            let runs_script = arguments.iter().skip(1).any(|word| word == "-c")
                || arguments.get(1).is_some_and(|word| !word.starts_with(['-', '+']));
            if !runs_script {
                let waits = !line_mode || (is_plain && leader.is_reading());
                return if waits { Self::Prompt } else { Self::Shell };
            }
        }
        if family.iter().any(|process| process.runs_any_of(agents)) {
            Self::Agent
        } else if is_plain || EDITING_SHELLS.contains(&&*name) {
            Self::Shell
        } else if RELAYS.contains(&&*name) {
            Self::Relay
        } else {
            Self::Program(Program {
                line_mode,
                echoes: modes.local_modes.contains(LocalModes::ECHO),
                is_reading: family.iter().any(|process| process.is_reading()),
                has_shell_behind: leader != root,
            })
        }
    }

    pub fn state(self) -> BlockState {
        match self {
            Self::Prompt => BlockState::Idle,
            Self::Shell | Self::Program(_) => BlockState::Working,
            Self::Relay | Self::Agent => BlockState::Unknown,
        }
    }
}
