//! Following the log of an agent that tells of its retries nowhere else.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use actix::prelude::*;

use super::Agent;

const PERIOD: Duration = Duration::from_secs(1);

/// Of what was added since the last look. Every process of that agent may write there.
const MOST_BYTES: u64 = 256 << 10;

/// The newest file in the log's folder, and its length.
type End = Option<(PathBuf, u64)>;

fn end_of(folder: &Path) -> End {
    let files = fs::read_dir(folder).ok()?.flatten().filter_map(|file| Some((file.metadata().ok()?, file)));
    let (facts, newest) = files.max_by_key(|(facts, _)| facts.modified().ok())?;
    Some((newest.path(), facts.len()))
}

fn added(before: End, now: &End) -> Option<String> {
    let (path, length) = now.as_ref()?;
    let from = before.filter(|(known, _)| known == path).map_or(0, |(_, length)| length);
    let from = from.max(length.saturating_sub(MOST_BYTES));
    let mut bytes = vec![0; length.checked_sub(from)? as usize];
    File::open(path).ok()?.read_exact_at(&mut bytes, from).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl Agent {
    /// Looks once a second, for as long as a turn runs.
    pub(super) fn follow_retry_log(&mut self, ctx: &mut Context<Self>) {
        let folder = self.agent_spec().and_then(|agent| agent.provider.retry_log.clone());
        let Some(folder) = folder.filter(|_| !self.is_following_log && self.conversation().is_busy()) else {
            return;
        };
        let Some(home) = self.state.block.environment().ok().and_then(|mut env| env.remove("HOME")) else {
            return;
        };
        self.is_following_log = true;
        let folder = Path::new(&home).join(folder.strip_prefix("~").unwrap_or(&folder));
        self.look_at_log_later(end_of(&folder), folder, ctx);
    }

    fn look_at_log_later(&mut self, before: End, folder: PathBuf, ctx: &mut Context<Self>) {
        ctx.run_later(PERIOD, move |this, ctx| {
            this.is_following_log = this.conversation().is_busy();
            if this.is_following_log {
                let now = end_of(&folder);
                let session = this.agent_spec().and_then(|agent| agent.session.clone());
                if let Some((text, session)) = added(before, &now).zip(session) {
                    let own = text.lines().filter(|line| line.contains(&session));
                    own.for_each(|line| _ = this.conversation().notice_retry(line));
                    this.show_status();
                }
                this.look_at_log_later(now, folder, ctx);
            }
        });
    }
}
