//! The container engine: finding it, and the few things that are asked of it more than once.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bollard::errors::Error as EngineError;
use bollard::exec::StartExecResults;
use bollard::models::{ContainerInspectResponse, ExecConfig};
use bollard::query_parameters::{
    ListContainersOptions, ListVolumesOptions, RemoveContainerOptions, RemoveVolumeOptions,
};
use bollard::{API_DEFAULT_VERSION, Docker};
use futures_util::StreamExt;
use serde_json::Value;

use super::fault::{Fault, detail};
use crate::access::digest;
use crate::process::environment::Environment;

/// How long the engine may take to begin a reply, and to say hello.
const REPLY_SECONDS: u64 = 120;
const HELLO: Duration = Duration::from_secs(10);

/// The end of a command's output that is kept.
const OUTPUT_BYTES: usize = 4 << 10;

/// What troupe makes is labelled with its home, and unless blocks share it, with its block.
pub(super) const HOME_LABEL: &str = "troupe.home";
pub(super) const BLOCK_LABEL: &str = "troupe.block";

#[derive(Clone)]
pub(super) struct Engine {
    pub docker: Docker,
    pub socket: PathBuf,
}

/// Where engines listen unless they are told otherwise: Docker, rootless Docker, and Podman likewise.
pub(super) fn usual_sockets(env: &Environment) -> [PathBuf; 4] {
    let own = env
        .get("XDG_RUNTIME_DIR")
        .cloned()
        .unwrap_or_else(|| format!("/run/user/{}", rustix::process::getuid().as_raw()));
    [
        "/var/run/docker.sock".into(),
        Path::new(&own).join("docker.sock"),
        Path::new(&own).join("podman/podman.sock"),
        "/run/podman/podman.sock".into(),
    ]
}

/// As the docker CLI does: `DOCKER_HOST`, then its current context. Then the first of `usual` that exists.
pub(super) fn find_socket(env: &Environment, usual: &[PathBuf]) -> Result<PathBuf, Fault> {
    let variable = |name: &str| env.get(name).filter(|value| !value.is_empty()).cloned();
    let read = |path: PathBuf| serde_json::from_slice::<Value>(&std::fs::read(path).ok()?).ok();
    let of_context = || {
        let config = variable("DOCKER_CONFIG")
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(&variable("HOME")?).join(".docker")))?;
        let name = variable("DOCKER_CONTEXT")
            .or_else(|| Some(read(config.join("config.json"))?["currentContext"].as_str()?.to_owned()))?;
        let context = read(config.join("contexts/meta").join(digest(&name)).join("meta.json"))?;
        Some(context["Endpoints"]["docker"]["Host"].as_str()?.to_owned())
    };
    match variable("DOCKER_HOST").or_else(of_context).or_else(|| variable("CONTAINER_HOST")) {
        Some(host) => host.strip_prefix("unix://").map(PathBuf::from).ok_or(Fault::RemoteEngine(host)),
        None => {
            Ok(usual.iter().find(|socket| socket.exists()).or(usual.first()).cloned().unwrap_or_default())
        }
    }
}

impl Engine {
    pub async fn at(socket: PathBuf) -> Result<Self, Fault> {
        let hello = async {
            // bollard does not tell a socket that is not ours to use from one that is not there.
            match tokio::net::UnixStream::connect(&socket).await {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(Fault::NoPermission(socket.clone()));
                }
                _ => {}
            }
            let docker = async {
                Docker::connect_with_unix(&socket.to_string_lossy(), REPLY_SECONDS, API_DEFAULT_VERSION)?
                    .negotiate_version()
                    .await
            };
            docker.await.map_err(|_| Fault::NoEngine(socket.clone()))
        };
        let docker = tokio::time::timeout(HELLO, hello)
            .await
            .unwrap_or_else(|_| Err(Fault::NoEngine(socket.clone())))?;
        Ok(Self { docker, socket })
    }

    pub fn fault(&self, error: EngineError) -> Fault {
        match error {
            EngineError::DockerResponseServerError { message, .. }
            | EngineError::DockerStreamError { error: message } => Fault::Engine(detail(&message)),
            error @ (EngineError::JsonDataError { .. } | EngineError::JsonSerdeError { .. }) => {
                Fault::Engine(detail(&error.to_string()))
            }
            _ => Fault::NoEngine(self.socket.clone()),
        }
    }

    /// None if there is no such thing.
    pub fn found<T>(&self, outcome: Result<T, EngineError>) -> Result<Option<T>, Fault> {
        match outcome {
            Err(EngineError::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
            outcome => outcome.map(Some).map_err(|error| self.fault(error)),
        }
    }

    pub async fn inspect(&self, name: &str) -> Result<Option<ContainerInspectResponse>, Fault> {
        self.found(self.docker.inspect_container(name, None).await)
    }

    /// Runs a command in the container. Gives its exit status, and the end of what it printed.
    pub async fn run(&self, container: &str, exec: ExecConfig) -> Result<(i64, String), Fault> {
        let ran = async {
            let exec = ExecConfig { attach_stdout: Some(true), attach_stderr: Some(true), ..exec };
            let (id, mut said) = (self.docker.create_exec(container, exec).await?.id, Vec::new());
            if let StartExecResults::Attached { mut output, .. } = self.docker.start_exec(&id, None).await? {
                while let Some(chunk) = output.next().await {
                    said.extend(chunk?.into_bytes());
                    said.drain(..said.len().saturating_sub(OUTPUT_BYTES));
                }
            }
            loop {
                let state = self.docker.inspect_exec(&id).await?;
                if state.running != Some(true) {
                    return Ok((state.exit_code.unwrap_or(1), String::from_utf8_lossy(&said).into_owned()));
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        ran.await.map_err(|error| self.fault(error))
    }

    /// Whether anything runs in it beside its first process, which only idles.
    pub async fn has_other_processes(&self, container: &str) -> bool {
        let top = self.docker.top_processes(container, None).await;
        top.is_ok_and(|top| top.processes.is_some_and(|processes| processes.len() > 1))
    }

    /// Kills whatever runs in it. The volumes that its image declares go too.
    pub async fn remove(&self, name: &str) -> Result<(), Fault> {
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        self.found(self.docker.remove_container(name, Some(options)).await).map(drop)
    }

    /// This home's containers, running or not: each one's id and its block.
    pub async fn containers(&self, home: &str) -> Result<Vec<(String, String)>, Fault> {
        let options = ListContainersOptions {
            all: true,
            filters: Some(labelled(HOME_LABEL, home)),
            ..Default::default()
        };
        let listed = self.docker.list_containers(Some(options)).await.map_err(|error| self.fault(error))?;
        Ok(listed.into_iter().filter_map(|one| Some((one.id?, one.labels?.remove(BLOCK_LABEL)?))).collect())
    }

    /// This home's volumes, each with its block if it has one.
    pub async fn volumes(&self, home: &str) -> Result<Vec<(String, Option<String>)>, Fault> {
        let options = ListVolumesOptions { filters: Some(labelled(HOME_LABEL, home)) };
        let listed = self.docker.list_volumes(Some(options)).await.map_err(|error| self.fault(error))?;
        Ok(listed
            .volumes
            .unwrap_or_default()
            .into_iter()
            .map(|mut volume| (volume.name, volume.labels.remove(BLOCK_LABEL)))
            .collect())
    }

    /// The engine keeps one that any container still has.
    pub async fn remove_if_unused(&self, volume: &str) {
        drop(self.docker.remove_volume(volume, None::<RemoveVolumeOptions>).await);
    }
}

/// A filter for the engine's lists and events.
pub(super) fn labelled(label: &str, value: &str) -> HashMap<String, Vec<String>> {
    HashMap::from([("label".to_owned(), vec![format!("{label}={value}")])])
}

#[test]
fn the_engine_is_found_by_variable_then_context_then_the_first_socket_that_exists() {
    let home = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = home.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    };
    let mut env = Environment::from(
        ["HOME", "XDG_RUNTIME_DIR"].map(|name| (name.to_owned(), home.path().display().to_string())),
    );
    let found =
        |env: &Environment| find_socket(env, &usual_sockets(env)[1..3]).map_err(|fault| fault.to_string());
    write("podman/podman.sock", "");
    assert_eq!(found(&env), Ok(home.path().join("podman/podman.sock")));
    write("docker.sock", "");
    assert_eq!(found(&env), Ok(home.path().join("docker.sock")));
    write(".docker/config.json", r#"{"currentContext": "mine"}"#);
    write(
        &format!(".docker/contexts/meta/{}/meta.json", digest("mine")),
        r#"{"Endpoints": {"docker": {"Host": "unix:///mine.sock"}}}"#,
    );
    assert_eq!(found(&env), Ok("/mine.sock".into()));
    env.insert("DOCKER_HOST".to_owned(), "ssh://elsewhere".to_owned());
    assert!(found(&env).unwrap_err().contains("not on a local socket"));
}
