//! tmux, and inputs that differ from run to run.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;

use troupe_rig::Troupe;

/// A tmux server in a troupe's scratch folder.
pub struct Tmux<'a>(pub &'a Troupe);

impl<'a> Tmux<'a> {
    pub fn start(troupe: &'a Troupe) -> Self {
        let (tmux, config) = (
            Self(troupe),
            "set -g history-limit 10000\nset -g status off\nset -g default-size 120x40\nset -s exit-empty off",
        );
        std::fs::write(troupe.work().join("tmux.conf"), config).unwrap();
        tmux.run(&["-f", "tmux.conf", "start-server"]);
        tmux
    }

    pub fn run(&self, args: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command
            .args(["-uS", "tmux.sock"])
            .args(args)
            .env_clear()
            .envs(&self.0.env)
            .current_dir(self.0.work());
        let output = command.output().expect("the benchmark needs tmux");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn pid(&self) -> u64 {
        self.run(&["display-message", "-p", "#{pid}"]).trim().parse().unwrap()
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[derive(Clone, Copy)]
pub enum Text {
    Log,
    Coloured,
    Cjk,
}

impl Text {
    /// About 100 columns each.
    pub fn lines(self) -> impl Iterator<Item = String> {
        let seed = RandomState::new();
        let word = move |n: u64| {
            let random = seed.hash_one(n);
            let letter = |at: u64| char::from(b'a' + (random >> (5 * at)) as u8 % 26);
            let letters: String = (0..3 + random % 7).map(letter).collect();
            match self {
                Self::Log => letters,
                Self::Coloured => format!("\x1b[38;5;{}m{letters}\x1b[0m", random >> 56),
                Self::Cjk => (0..3)
                    .flat_map(|at| char::from_u32(0x4e00 + (random >> (12 * at)) as u32 % 4096))
                    .collect(),
            }
        };
        (0..)
            .map(move |line: u64| (0..14).map(|at| word(line * 14 + at)).collect::<Vec<_>>().join(" ") + "\n")
    }
}
