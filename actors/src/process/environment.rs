//! The environment that a block starts from, and finding programs in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::fs::Access;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::{Detach, detach};

pub type Environment = BTreeMap<String, String>;

pub const URL: &str = "TROUPE_URL";
pub const TOKEN: &str = "TROUPE_TOKEN";
pub const BLOCK_ID: &str = "TROUPE_BLOCK_ID";
pub const AGENT_ID: &str = "TROUPE_AGENT_ID";
pub const TAB_ID: &str = "TROUPE_TAB_ID";

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// How long the user's start-up files may take, and how much they may print.
const LOGIN_PATIENCE: Duration = Duration::from_secs(5);
const LOGIN_BYTES: u64 = 4 << 20;

/// Variables that describe the block, agent, shell or terminal that the caller runs in. A block that
/// inherited them would take itself for that one. A trailing `*` matches any ending.
const OF_THE_PARENT: &str = "TROUPE_URL TROUPE_TOKEN TROUPE_BLOCK_ID TROUPE_AGENT_ID TROUPE_TAB_ID AGENTMUX_* WAVEMUX_* \
    CLAUDECODE CLAUDE_PID CLAUDE_EFFORT CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_CHILD_* CLAUDE_CODE_SESSION_* \
    CLAUDE_CODE_EXECPATH CLAUDE_CODE_SSE_PORT CLAUDE_CODE_MESSAGING_* CLAUDE_CODE_STARTER_* AI_AGENT \
    CODEX_SANDBOX* CODEX_THREAD_ID GEMINI_CLI OPENCODE QWEN_CODE \
    _ SHLVL PWD OLDPWD COLUMNS LINES TERM TERMCAP TERM_PROGRAM* TERM_SESSION_ID LC_TERMINAL* WINDOWID \
    TMUX TMUX_PANE STY WINDOW ZELLIJ ZELLIJ_SESSION_NAME ZELLIJ_PANE_ID HERDR_* \
    KITTY_* WEZTERM_* ITERM_* GHOSTTY_* ALACRITTY_* KONSOLE_* VTE_VERSION WT_SESSION";

/// This process's environment, less any variable that is not Unicode.
pub fn current() -> Environment {
    let pairs = std::env::vars_os();
    pairs.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))).collect()
}

pub fn without_parent(mut env: Environment) -> Environment {
    let matches = |pattern: &str, name: &str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    };
    env.retain(|name, _| !OF_THE_PARENT.split(' ').any(|pattern| matches(pattern, name)));
    env
}

/// The user's shell, or the first ordinary one that exists.
pub fn shell(env: &Environment) -> PathBuf {
    let choices = env.get("SHELL").map(String::as_str).into_iter().chain(["/bin/bash"]);
    choices.map(PathBuf::from).find(|path| is_executable(path)).unwrap_or_else(|| "/bin/sh".into())
}

/// A path that begins with `~` starts from `home`. Any other stays as it is.
pub fn expand_home(path: impl AsRef<Path>, home: impl AsRef<Path>) -> PathBuf {
    path.as_ref().strip_prefix("~").map_or_else(|_| path.as_ref().to_owned(), |rest| home.as_ref().join(rest))
}

/// Finds a program as a shell in `cwd` would.
pub fn find_program(program: &str, path: &str, cwd: &Path) -> Option<PathBuf> {
    let folders = if program.contains('/') { "" } else { path };
    folders.split(':').map(|folder| cwd.join(folder).join(program)).find(|file| is_executable(file))
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

/// What the user's login shell makes of `base`. A server that a desktop or a service manager started
/// has a bare `PATH`, and the user's tools are on one that only their start-up files add.
pub async fn of_login_shell(base: Environment) -> Environment {
    let failure = match tokio::time::timeout(LOGIN_PATIENCE, ask_login_shell(&base)).await {
        Ok(Ok(mut env)) => {
            // Debian's /etc/profile replaces PATH, and what the server was given must not be lost.
            let paths = [env.get("PATH"), base.get("PATH")];
            let mut folders: Vec<&str> = Vec::new();
            for folder in paths.into_iter().flatten().flat_map(|path| path.split(':')) {
                if !folders.contains(&folder) {
                    folders.push(folder);
                }
            }
            env.insert("PATH".to_owned(), folders.join(":"));
            return env;
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("it took over {LOGIN_PATIENCE:?}"),
    };
    tracing::warn!("blocks get the server's environment, as the login shell gave none: {failure}");
    base
}

async fn ask_login_shell(base: &Environment) -> std::io::Result<Environment> {
    // Start-up files print banners, and may leave a daemon that holds the pipe, so both ends are marked.
    const MARK: &str = "--troupe-environment--";
    let mark = format!("/usr/bin/printf '\\0%s\\0' {MARK}");
    let mut command = Command::new(shell(base));
    command.args(["-l", "-i", "-c", &format!("{mark}; /usr/bin/env -0; {mark}")]);
    command.env_clear().envs(base).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    detach(&mut command, Detach::default());
    let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
    let stdout = child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?;

    let mut words = BufReader::new(stdout.take(LOGIN_BYTES)).split(0);
    let mut env: Option<Environment> = None;
    while let Some(word) = words.next_segment().await? {
        let Ok(word) = String::from_utf8(word) else { continue };
        match (&mut env, word.split_once('=')) {
            (Some(env), _) if word == MARK => return Ok(std::mem::take(env)),
            (None, _) if word == MARK => env = Some(Environment::new()),
            (Some(env), Some((name, value))) => drop(env.insert(name.to_owned(), value.to_owned())),
            _ => {}
        }
    }
    Err(std::io::Error::other("it ended without printing one"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(pairs: &[(&str, &str)]) -> Environment {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    #[test]
    fn only_the_parents_own_variables_are_dropped() {
        let settings = [("CLAUDE_CODE_MAX_RETRIES", "2"), ("TMUX_TMPDIR", "/t"), ("TROUPE_HOME", "/h")];
        let mut all = env(&settings);
        all.extend(env(&[("CLAUDECODE", "1"), ("TERM_PROGRAM_VERSION", "3"), ("TROUPE_TOKEN", "x")]));
        assert_eq!(without_parent(all), env(&settings));
    }

    #[actix::test]
    async fn the_login_environment_is_read_past_a_banner() {
        let home = tempfile::tempdir().unwrap();
        let profile = "echo 'WELCOME=banner'; export PATH=/from/profile:$PATH TWO='a\nb'";
        std::fs::write(home.path().join(".profile"), profile).unwrap();
        let base = [("HOME", home.path().to_str().unwrap()), ("SHELL", "/bin/sh"), ("PATH", "/bin:/given")];
        let login = of_login_shell(env(&base)).await;
        assert!(
            login["PATH"].starts_with("/from/profile:") && login["PATH"].contains(":/given"),
            "{login:?}"
        );
        assert_eq!((login["TWO"].as_str(), login.get("WELCOME")), ("a\nb", None));
    }
}
