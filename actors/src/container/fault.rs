//! Why a container could not be used: each in one sentence, with its remedy.

use std::path::PathBuf;

use troupe_protocol::text::{sanitised, shortened};
use troupe_protocol::{Error, ErrorCode};

/// The most that a sentence quotes of what the engine or a program said.
const DETAIL_CHARS: usize = 400;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("no container engine answers at {}; start Docker or Podman, or set DOCKER_HOST, and try again", .0.display())]
    NoEngine(PathBuf),
    #[error("you may not use the container engine's socket {}; join the group that owns it, or run Docker or Podman rootless", .0.display())]
    NoPermission(PathBuf),
    #[error(
        "the container engine {0} is not on a local socket, so it cannot mount your files; choose one that is"
    )]
    RemoteEngine(String),
    #[error("the image {0} does not exist; check its name and tag")]
    ImageMissing(String),
    #[error(
        "the registry denies access to the image {0}; check its name, or if it is private, `docker pull` it first"
    )]
    ImageDenied(String),
    #[error(
        "the registry of the image {image} cannot be reached ({detail}); check your connection and the engine's proxy, and try again"
    )]
    RegistryUnreachable { image: String, detail: String },
    #[error("the volume {volume:?} cannot be mounted: {problem}; change agent:container_volumes")]
    Volume { volume: String, problem: String },
    #[error("the directory {} cannot be given to a container: {problem}; choose another with --cwd", .path.display())]
    Workspace { path: PathBuf, problem: String },
    #[error("{provider} is not signed in for a container; {remedy}")]
    SignedOut { provider: String, remedy: String },
    #[error("the image {image} has no {program}; use an image that has it")]
    NoProgram { image: String, program: String },
    #[error(
        "{package} could not be installed in the container ({detail}); check that it can reach the npm registry, or use an image that has the agent"
    )]
    Install { package: String, detail: String },
    #[error(
        "the container ran out of memory; raise agent:container_memory, or free some on this machine, and try again"
    )]
    OutOfMemory,
    #[error("the container was stopped from outside, or its engine was; try again, which starts it")]
    Stopped,
    #[error(
        "the container engine refused ({0}); check the block's container settings, or run it on the host"
    )]
    Engine(String),
    #[error("troupe cannot prepare its files for the container ({0}); check the disk, and try again")]
    Files(String),
}

/// What was said, shortened and on one line.
pub(super) fn detail(said: &str) -> String {
    shortened(&sanitised(said).split_whitespace().collect::<Vec<_>>().join(" "), DETAIL_CHARS)
}

impl Fault {
    pub(super) fn of_pull(image: &str, said: &str) -> Self {
        let (image, lower) = (image.to_owned(), said.to_lowercase());
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        if says(&["dial tcp", "no such host", "timeout", "connection re", "tls:", "x509", "unreachable"]) {
            Self::RegistryUnreachable { image, detail: detail(said.rsplit(": ").next().unwrap_or(said)) }
        } else if says(&["denied", "unauthorized", "authentication", "credentials", "forbidden"]) {
            Self::ImageDenied(image)
        } else if says(&["not found", "manifest unknown", "name unknown", "invalid reference"]) {
            Self::ImageMissing(image)
        } else {
            Self::Engine(detail(said))
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Files(error.to_string())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(ErrorCode::Invalid, fault.to_string())
    }
}
