//! Following the log of an agent that tells of its retries nowhere else.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use actix::prelude::*;

use super::Agent;
use crate::process::environment::expand_home;

const PERIOD: Duration = Duration::from_secs(1);

/// Of what was added since the last look. Every process of that agent may write there.
const MOST_BYTES: u64 = 256 << 10;

/// How far each file in the log's folder has been read.
type Ends = HashMap<PathBuf, u64>;

fn ends_of(folder: &Path) -> Ends {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|file| Some((file.path(), file.metadata().ok()?.len()))).collect()
}

/// The whole lines that are new.
fn added(read: &mut Ends, folder: &Path) -> String {
    let whole_lines = |(path, length): (PathBuf, u64)| {
        let at = read.entry(path.clone()).or_default();
        let from = (*at).max(length.saturating_sub(MOST_BYTES));
        let mut bytes = vec![0; length.checked_sub(from).filter(|more| *more > 0)? as usize];
        File::open(path).ok()?.read_exact_at(&mut bytes, from).ok()?;
        bytes.truncate(memchr::memrchr(b'\n', &bytes)? + 1);
        *at = from + bytes.len() as u64;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    ends_of(folder).into_iter().filter_map(whole_lines).collect()
}

impl Agent {
    /// Looks once a second, for as long as a turn runs.
    pub(super) fn follow_retry_log(&mut self, ctx: &mut Context<Self>) {
        let folder = self.agent_spec().and_then(|agent| agent.provider.retry_log.clone());
        let Some(folder) = folder.filter(|_| {
            !self.is_following_log && self.state.block.shares_files() && self.conversation().is_busy()
        }) else {
            return;
        };
        let Some(home) = self.state.block.environment().ok().and_then(|mut env| env.remove("HOME")) else {
            return;
        };
        self.is_following_log = true;
        let folder = Path::new(&home).join(expand_home(folder, &home));
        self.look_at_log_later(ends_of(&folder), folder, ctx);
    }

    fn look_at_log_later(&mut self, mut read: Ends, folder: PathBuf, ctx: &mut Context<Self>) {
        ctx.run_later(PERIOD, move |this, ctx| {
            this.is_following_log = this.conversation().is_busy();
            if this.is_following_log {
                let text = added(&mut read, &folder);
                let session = this.agent_spec().and_then(|agent| agent.session.clone());
                if let Some(session) = session {
                    let own = text.lines().filter(|line| line.contains(&session));
                    own.for_each(|line| _ = this.conversation().notice_retry(line));
                    this.show_status();
                }
                this.look_at_log_later(read, folder, ctx);
            }
        });
    }
}
