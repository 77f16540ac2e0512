//! What is in a terminal's foreground, as the kernel tells it: the process group and the line modes.

use std::os::fd::OwnedFd;

use rustix::termios::{InputModes, LocalModes};
use troupe_protocol::BlockState;
use troupe_protocol::keeper::Reach;

use crate::process::Process;

/// Shells that leave line mode while they edit a command.
const EDITING_SHELLS: [&str; 9] = ["bash", "zsh", "fish", "ksh", "mksh", "tcsh", "nu", "pwsh", "elvish"];

/// Shells that may read their commands in line mode.
const PLAIN_SHELLS: [&str; 4] = ["sh", "dash", "ash", "csh"];

/// Programs that may have a shell's prompt behind them, out of our sight.
const RELAYS: [&str; 11] =
    ["ssh", "mosh-client", "sudo", "su", "doas", "tmux", "screen", "zellij", "docker", "podman", "kubectl"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Foreground {
    /// A shell in its line editor. Unless it is waiting, it may be about to run a command.
    Prompt {
        is_waiting: bool,
    },
    /// A shell that runs a script or a builtin.
    Shell,
    Relay,
    /// A known agent CLI. It is in its own interface if it has taken the keyboard for itself.
    Agent {
        process: Process,
        is_raw: bool,
    },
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
        let echoes = modes.local_modes.contains(LocalModes::ECHO);
        let leader = Process::from(group);
        if leader.runs_any_of(agents) {
            return Self::Agent { process: leader, is_raw: !line_mode };
        }
        let family = leader.family();
        let name = leader.program().unwrap_or_default();
        let is_plain = PLAIN_SHELLS.contains(&&*name);
        if is_interactive_shell(leader) {
            // Its children are its background jobs.
            // A line editor does its own echo, and bash's, unlike its `read`, tells Enter from Ctrl-J.
            let edits =
                !line_mode && !echoes && (name != "bash" || !modes.input_modes.contains(InputModes::ICRNL));
            if edits || (line_mode && is_plain && leader.is_reading()) {
                Self::Prompt {
                    is_waiting: leader.is_sleeping() && !(name == "fish" && leader.is_on_a_lock()),
                }
            } else {
                Self::Shell
            }
        } else if let Some(&process) = family.iter().find(|process| process.runs_any_of(agents)) {
            Self::Agent { process, is_raw: !line_mode }
        } else if is_shell(&name) {
            Self::Shell
        } else if RELAYS.contains(&&*name) || (name == "troupe" && !line_mode) {
            Self::Relay
        } else {
            Self::Program(Program {
                line_mode,
                echoes,
                is_reading: family.iter().any(|process| process.is_reading()),
                has_shell_behind: leader != root,
            })
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Prompt { .. } => "a shell is at its prompt",
            Self::Shell => "a shell is running a command or a script",
            Self::Relay => "a program such as ssh or tmux hides what runs",
            Self::Agent { .. } => {
                "an agent's CLI is running, and shows no interface that troupe has rules for"
            }
            Self::Program(_) => "a program is running",
        }
    }

    pub fn state(self) -> BlockState {
        match self {
            Self::Prompt { .. } => BlockState::Idle,
            Self::Shell | Self::Program(_) => BlockState::Working,
            Self::Relay | Self::Agent { .. } => BlockState::Unknown,
        }
    }
}

fn is_shell(name: &str) -> bool {
    PLAIN_SHELLS.contains(&name) || EDITING_SHELLS.contains(&name)
}

/// A shell that was given neither a command nor a script.
pub(super) fn is_interactive_shell(process: Process) -> bool {
    process.program().is_some_and(|name| is_shell(&name)) && !has_command_or_script(&process.arguments())
}

/// `arguments` are a shell's, from its own name on.
fn has_command_or_script(arguments: &[String]) -> bool {
    const TAKE_A_VALUE: [&str; 5] = ["--rcfile", "--init-file", "--init-command", "-C", "--config"];
    let mut words = arguments.iter().skip(1).map(String::as_str);
    while let Some(word) = words.next() {
        let letters = word.strip_prefix(['-', '+']).filter(|letters| !letters.starts_with('-'));
        match letters {
            _ if word.eq_ignore_ascii_case("-NoExit") => return false,
            _ if TAKE_A_VALUE.contains(&word) => drop(words.next()),
            // PowerShell spells its options as words.
            Some(word) if word.len() > 1 && word.starts_with(char::is_uppercase) => {}
            Some(letters) if letters.contains('c') => return true,
            Some(letters) if letters.ends_with(['o', 'O']) => drop(words.next()),
            None if !word.starts_with("--") || word.starts_with("--command") => return true,
            _ => {}
        }
    }
    false
}

/// How to end a block's root process so that its background jobs go on.
pub(crate) fn reach_of_root(pid: Option<u32>) -> Reach {
    if pid.map(Process).is_some_and(is_interactive_shell) { Reach::RootAtOnce } else { Reach::Root }
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_do_not_hide_a_script() {
        let has_command_or_script =
            |line: &str| super::has_command_or_script(&line.split(' ').map(String::from).collect::<Vec<_>>());
        for line in [
            "sh s.sh",
            "bash -e s.sh",
            "bash -lc true",
            "bash -eo pipefail s.sh",
            "bash -- s.sh",
            "fish --command=ls",
        ] {
            assert!(has_command_or_script(line), "{line}");
        }
        for line in [
            "-bash",
            "bash -l",
            "bash --rcfile x -i",
            "zsh -o vi",
            "fish --init-command ls",
            "pwsh -NoLogo",
            "pwsh -NoExit -Command x",
        ] {
            assert!(!has_command_or_script(line), "{line}");
        }
    }
}
