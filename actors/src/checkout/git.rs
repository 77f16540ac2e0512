//! Running git, and a worktree's set-up command.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use troupe_protocol::{Error, ErrorCode, limits};

use crate::process::environment::Environment;

/// Enough for a checkout of a large repository, or the install of its packages.
const PATIENCE: Duration = Duration::from_secs(600);

/// The end of a failed command's output that its error quotes.
const QUOTED_LINES: usize = 10;

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub dir: &'a Path,
    pub env: &'a Environment,
}

impl Place<'_> {
    /// Its output, without the last line end.
    pub async fn git(self, args: &[&str]) -> Result<String, Error> {
        let mut output = self.run("git", args, &[]).await?;
        output.truncate(output.trim_end_matches('\n').len());
        Ok(output)
    }

    pub async fn run(self, program: &str, args: &[&str], more: &[(&str, &OsStr)]) -> Result<String, Error> {
        let what = format!("`{program} {}`", args.join(" "));
        // Inside a git hook, these would point every command at another repository.
        let env = self
            .env
            .iter()
            .filter(|(name, _)| !["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].contains(&name.as_str()));
        let mut command = tokio::process::Command::new(program);
        command
            .args(args)
            .current_dir(self.dir)
            .env_clear()
            .envs(env)
            .envs(more.iter().copied())
            .env("GIT_OPTIONAL_LOCKS", "0");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let ran = async {
            let mut child = command.spawn()?;
            let (out, err) = (read(child.stdout.take()), read(child.stderr.take()));
            tokio::try_join!(out, err, child.wait())
        };
        let late =
            |_| Error::new(ErrorCode::Busy, format!("{what} took over {} minutes", PATIENCE.as_secs() / 60));
        let (out, err, status) = tokio::time::timeout(PATIENCE, ran)
            .await
            .map_err(late)?
            .map_err(|error| Error::invalid(format!("{what} in {}: {error}", self.dir.display())))?;
        if status.success() {
            return Ok(out);
        }
        let said: Vec<&str> = if err.trim().is_empty() { &out } else { &err }.lines().collect();
        Err(Error::invalid(format!(
            "{what} failed ({status}): {}",
            said[said.len().saturating_sub(QUOTED_LINES)..].join("\n")
        )))
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(limits::DIFF_BYTES as u64 + 1).read_to_end(&mut bytes).await? > limits::DIFF_BYTES
    {
        return Err(std::io::Error::other(format!(
            "its output is over the limit of {} MiB",
            limits::DIFF_BYTES >> 20
        )));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
