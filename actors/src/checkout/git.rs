//! Running git, and a worktree's set-up command.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::try_join;
use tokio::io::{AsyncRead, AsyncReadExt};
use troupe_protocol::{Error, ErrorCode, limits};

use crate::process::environment::{Environment, find_program};

/// Enough for a checkout of a large repository, or the install of its packages.
const PATIENCE: Duration = Duration::from_secs(600);

/// How long the pipes are read after the exit. A job in the background may hold them for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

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
        // With a path it is spawned without a fork, which would copy the whole server's page tables.
        let found = find_program(program, self.env.get("PATH").map_or("", String::as_str), self.dir);
        let mut command = tokio::process::Command::new(found.unwrap_or_else(|| program.into()));
        command
            .args(args)
            .current_dir(self.dir)
            .env_clear()
            .envs(env)
            .envs(more.iter().copied())
            .env("GIT_OPTIONAL_LOCKS", "0");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let ran = async {
            let mut child = command.spawn()?;
            let read = try_join(read(child.stdout.take(), &mut out), read(child.stderr.take(), &mut err));
            let exited = async {
                drop(child.wait().await);
                tokio::time::sleep(LAST_OUTPUT).await
            };
            tokio::select! {
                biased;
                read = read => drop(read?),
                () = exited => {}
            }
            child.wait().await
        };
        let late =
            |_| Error::new(ErrorCode::Busy, format!("{what} took over {} minutes", PATIENCE.as_secs() / 60));
        let status = tokio::time::timeout(PATIENCE, ran)
            .await
            .map_err(late)?
            .map_err(|error| Error::invalid(format!("{what} in {}: {error}", self.dir.display())))?;
        let [out, err] = [out, err].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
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

async fn read(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) -> std::io::Result<()> {
    if let Some(pipe) = pipe
        && pipe.take(limits::DIFF_BYTES as u64 + 1).read_to_end(bytes).await? > limits::DIFF_BYTES
    {
        return Err(std::io::Error::other(format!(
            "its output is over the limit of {} MiB",
            limits::DIFF_BYTES >> 20
        )));
    }
    Ok(())
}
