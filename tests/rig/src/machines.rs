//! A real sshd and a real NATS cluster, on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{Troupe, binary, eventually};

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|port| port.local_addr().unwrap().port())
}

struct Daemon(Child);

impl Daemon {
    fn start(command: &mut Command, port: u16) -> Self {
        let daemon = Self(command.env_clear().stderr(Stdio::null()).spawn().expect("use tests/run-outside"));
        eventually(|| TcpStream::connect(("127.0.0.1", port)).map_err(|error| error.to_string()));
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

/// The machine that `ssh far` reaches.
pub struct Far {
    pub troupe: Troupe,
    _sshd: Daemon,
}

impl Far {
    /// `near` gets an `ssh` with a config of its own, whose key has this passphrase.
    pub fn reached_from(near: &mut Troupe, troupe: Troupe, passphrase: &str) -> Self {
        let ([port], dir) = (free_ports(), near.work().display().to_string());
        for (key, phrase) in [("host", ""), ("id", passphrase)] {
            let mut make = Command::new("ssh-keygen");
            assert!(
                make.args(["-qt", "ed25519", "-N", phrase, "-f", &format!("{dir}/{key}")])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let is_plain = |(_, value): &(&String, &String)| !value.contains(['"', '\n', '\\']);
        let variables: String =
            troupe.env.iter().filter(is_plain).map(|(name, value)| format!(" \"{name}={value}\"")).collect();
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {dir}/host\nAuthorizedKeysFile {dir}/id.pub\nPidFile none\n\
             StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv{variables}"
        );
        let client = format!(
            "Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {dir}/id\nIdentitiesOnly yes\nUserKnownHostsFile {dir}/known"
        );
        let known =
            format!("[127.0.0.1]:{port} {}", std::fs::read_to_string(format!("{dir}/host.pub")).unwrap());
        for (file, text) in [("sshd_config", server), ("ssh_config", client), ("known", known)] {
            std::fs::write(near.work().join(file), text).unwrap();
        }
        near.script("ssh", &format!("#!/bin/sh\nexec /usr/bin/ssh -F {dir}/ssh_config \"$@\""));
        near.env.insert("PATH".to_owned(), format!("{dir}:{}", near.env["PATH"]));
        // Only an sshd that is root needs this, and only root can make it.
        drop(std::fs::create_dir_all("/run/sshd"));
        let mut sshd = Command::new("/usr/sbin/sshd");
        Self { troupe, _sshd: Daemon::start(sshd.args(["-De", "-f", &format!("{dir}/sshd_config")]), port) }
    }

    pub fn with_troupe(self) -> Self {
        let bin = std::path::Path::new(&self.troupe.env["HOME"]).join(".local/bin");
        std::fs::create_dir_all(&bin)
            .and_then(|()| std::os::unix::fs::symlink(binary(), bin.join("troupe")))
            .unwrap();
        self
    }
}

pub struct Nats {
    servers: Vec<Option<Daemon>>,
    /// For clients, and then for routes.
    ports: [u16; 6],
    flags: Vec<String>,
    dir: TempDir,
}

impl Nats {
    /// One server, or a cluster of three.
    pub fn start(servers: usize, flags: &[&str]) -> Self {
        let (flags, dir) =
            (flags.iter().map(|flag| flag.to_string()).collect(), tempfile::tempdir().unwrap());
        let mut nats =
            Self { servers: (0..servers).map(|_| None).collect(), ports: free_ports(), flags, dir };
        (0..servers).for_each(|at| nats.revive(at));
        nats
    }

    pub fn kill(&mut self, at: usize) {
        self.servers[at] = None;
    }

    pub fn revive(&mut self, at: usize) {
        let mut command = Command::new("/usr/sbin/nats-server");
        command
            .args(["-js", "-a", "127.0.0.1", "-p", &self.ports[at].to_string(), "-n", &format!("n{at}")])
            .args(&self.flags);
        if self.servers.len() > 1 {
            let (own, all) = (format!("nats://127.0.0.1:{}", self.ports[3 + at]), self.urls(3));
            command.args(["--cluster_name", "test", "--cluster", &own, "--routes", &all]);
        }
        self.servers[at] =
            Some(Daemon::start(command.arg("-sd").arg(self.dir.path().join(at.to_string())), self.ports[at]));
    }

    pub fn config(&self, node: &str) -> String {
        format!("[cluster]\nnats = '{}'\nnode = '{node}'\n", self.urls(0))
    }

    fn urls(&self, from: usize) -> String {
        Vec::from_iter(
            self.ports[from..][..self.servers.len()].iter().map(|port| format!("nats://127.0.0.1:{port}")),
        )
        .join(",")
    }
}

impl Troupe {
    /// Waits until it knows of an agent, such as `bot@b`.
    pub fn hears_of(&self, agent: &str) {
        eventually(|| {
            Some(self.ok(&["agents"]))
                .filter(|all| all.contains(agent))
                .ok_or_else(|| self.json(&["fleet"]).to_string())
        });
    }
}
