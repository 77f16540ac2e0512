//! The keeper's child for a block on another machine, and its counterpart there. Both only carry bytes.

pub mod askpass;
mod durable;
pub mod far;
mod install;

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use troupe_actors::block::remote::{Orders, VARIABLE};
use troupe_actors::process::environment;
use troupe_protocol::text::printable;

use crate::failure::{Doing, Failure};
use crate::home::own_binary;

/// A link that has been silent for 15 s twice over is given up.
const OPTIONS: [&str; 6] =
    ["-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=2", "-o", "ConnectTimeout=15"];

/// Where programs are that a login shell would find, and `ssh HOST COMMAND` does not.
const PATH: &str = r#"PATH="$HOME/.local/bin:$HOME/.cargo/bin:$PATH"; "#;

pub fn run() -> Result<(), Failure> {
    let orders = std::env::var(VARIABLE).unwrap_or_default();
    let orders: Orders = serde_json::from_str(&orders).doing("read the bridge's orders")?;
    if environment::find_program("ssh", &std::env::var("PATH").unwrap_or_default(), "/".as_ref()).is_none() {
        return Err(Failure::Said("`ssh` is not on PATH; install OpenSSH's client".to_owned()));
    }
    if let Some(meta) = orders.terminal.as_ref().filter(|_| orders.durable != Some(false)) {
        let Some(why) = durable::hold(&orders, meta)? else { return Ok(()) };
        if orders.durable.is_some() {
            return Err(Failure::Said(format!("{why}, and term:durable demands it")));
        }
        note(&format!("{why}, so this is plain ssh: it ends if the link does"));
    }
    let script = orders.script.as_ref().ok_or_else(|| {
        Failure::Said("variables and init scripts for a terminal need troupe on the far side".to_owned())
    })?;
    match orders.terminal {
        Some(_) => Err(ssh(&orders, "-tt", &for_sh(script), false)?.exec()).doing("run ssh"),
        None => carry_agent(&orders, script),
    }
}

/// The script goes first on stdin, as it holds the values of variables.
fn carry_agent(orders: &Orders, script: &str) -> Result<(), Failure> {
    let mut command = ssh(orders, "-T", r#"sh -c 'read -r line; eval "$(printf "$line")"'"#, false)?;
    troupe_actors::process::detach(
        &mut command,
        troupe_actors::process::Detach {
            orphaned: Some(rustix::process::Signal::TERM),
            ..Default::default()
        },
    );
    let mut child = command.stdin(Stdio::piped()).spawn().doing("run ssh")?;
    let (stdin, line) = (child.stdin.take(), escaped(script) + "\n");
    std::thread::spawn(move || {
        let mut stdin = stdin.ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_all(line.as_bytes()).and_then(|()| far::carry(io::stdin(), stdin))
    });
    Err(Failure::Status(child.wait().doing("run ssh")?.code().unwrap_or(255) as u8))
}

/// Whatever it must ask is put to the person. One that `outlasts` a hang-up can still be used to close the far side.
fn ssh(orders: &Orders, mode: &str, remote: &str, outlasts: bool) -> Result<Command, Failure> {
    let mut command = Command::new("/bin/sh");
    command.args([
        "-c",
        if outlasts { r#"trap '' HUP TERM; exec ssh "$@""# } else { r#"exec ssh "$@""# },
        "sh",
    ]);
    command.args(OPTIONS).args([mode, "-e", "none", "--", &orders.destination, remote]).env_remove(VARIABLE);
    command.env("SSH_ASKPASS", own_binary()?);
    command.env("SSH_ASKPASS_REQUIRE", "force").env(askpass::VARIABLE, &orders.destination);
    Ok(command)
}

/// In octal, which every login shell passes on unchanged between single quotes.
fn escaped(script: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b" /.".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:03o}")
        }
    };
    PATH.bytes().chain(script.bytes()).map(escape).collect()
}

fn for_sh(script: &str) -> String {
    format!(r#"sh -c 'eval "$(printf "{}")"'"#, escaped(script))
}

fn note(text: &str) {
    drop(write!(io::stdout(), "\r\n\x1b[2m[{}]\x1b[0m\r\n", printable(text)));
}
