//! Getting a container ready: its image, the container itself, and the agent's CLI. Each step looks at
//! what is there, so the whole may be cut short and done again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use bollard::models::{self, ContainerCreateBody, ExecConfig, HostConfig, MountType, MountVolumeOptions};
use bollard::query_parameters::CreateContainerOptions;
use troupe_protocol::{Install, InstallState};
use uuid::Uuid;

use super::engine::{self, BLOCK_LABEL, Engine, HOME_LABEL};
use super::fault::{Fault, detail};
use super::inside::{INSIDE_VERB, Task};
use super::mounts::{self, Forbidden, Mount, Obeyed, Source};
use super::{
    AgentCli, CLI, ENGINES, GIT_FOLDERS, HOME, Pins, RUN, Ready, Step, Wish, git_guard, inode_of, kit,
};
use crate::access::digest;
use crate::checkout::{git_includes, git_setting};
use crate::process::environment::expand_home;
use crate::runtime::Services;
use crate::store::Batch;

/// A digest of all that a container was made with. Another one means that it must be made again.
const MAKE_LABEL: &str = "troupe.make";

/// The same for the files that are mounted. A file that the host has replaced is mounted no longer.
const FILES_LABEL: &str = "troupe.files";

/// What an earlier preparation found, and need not be looked for again while that container runs.
#[derive(Clone)]
pub(super) struct Known {
    pub engine: Engine,
    is_rootless: bool,
    has_selinux: bool,
    /// The command that runs troupe inside.
    troupe: Vec<String>,
    /// When the container that is ready was started.
    started_at: Option<String>,
}

pub(super) struct Started {
    /// In the engine's words.
    at: Option<String>,
    /// It was started just now, and not found running.
    is_fresh: bool,
}

pub(super) struct Preparation<'a> {
    pub services: &'a Arc<Services>,
    pub wish: &'a Wish,
    pub tell: &'a dyn Fn(Step),
}

impl Preparation<'_> {
    pub async fn connect(&self) -> Result<Known, Fault> {
        let env = &self.wish.env;
        let engine = Engine::at(engine::find_socket(env, &engine::usual_sockets(env))?).await?;
        let options = engine
            .docker
            .info()
            .await
            .map_err(|error| engine.fault(error))?
            .security_options
            .unwrap_or_default();
        let has = |name: &str| options.iter().any(|option| option.contains(&format!("name={name}")));
        // The next server must know where to look for what this one leaves.
        let remembered = self.services.store.commit(Batch::default().put(
            ENGINES,
            engine.socket.display(),
            &engine.socket,
        ));
        remembered.await.map_err(|error| Fault::Files(error.message))?;
        let dir = self.services.settings.data_dir.join("kit");
        let troupe =
            tokio::task::spawn_blocking(move || kit::pack(&dir)).await.map_err(std::io::Error::other)??;
        Ok(Known {
            is_rootless: has("rootless"),
            has_selinux: has("selinux"),
            engine,
            troupe,
            started_at: None,
        })
    }

    pub async fn run(&self, known: &mut Known) -> Result<Ready, Fault> {
        let (wish, engine) = (self.wish, known.engine.clone());
        let mounts = self.mounts(&engine).await?;
        let config = mounts::git_folder(&mounts).map(|folder| folder.join("config"));
        let image = self.image(&engine).await?;
        let package = wish.cli.as_ref().and_then(|cli| cli.package.as_ref());
        let cli = package.map(|package| {
            format!("troupe-cli-{}", &digest(&format!("{} {image} {package}", self.home_label()))[..16])
        });
        let cli_mount = |is_writable| {
            cli.iter().map(move |name| Mount {
                source: Source::Volume(name.clone()),
                target: CLI.into(),
                is_writable,
            })
        };

        let mut body = self.body(known, &image, mounts.into_iter().chain(cli_mount(false)));
        // A rootless engine's root is the user.
        let (uid, gid) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
        let (uid, gid) = if known.is_rootless { (0, 0) } else { (uid, gid) };
        body.user = Some(format!("{uid}:{gid}"));
        body.host_config.iter_mut().for_each(|host| {
            (host.memory, host.memory_swap, host.nano_cpus) =
                (wish.memory_bytes, wish.memory_bytes, wish.nano_cpus)
        });
        let Started { at: started_at, is_fresh } = self.start(&engine, &wish.name, body).await?;
        if let Some(config) = config.as_ref().filter(|_| is_fresh) {
            git_guard::begin(&self.services.settings.block_dir(wish.block), config)?;
        }

        if known.started_at != started_at {
            let folders = wish
                .sign_in
                .iter()
                .flat_map(|file| file.ancestors().skip(1))
                .map(|folder| Path::new(HOME).join(folder));
            let admit =
                Task::Admit { uid, gid, home: HOME.into(), folders: folders.chain([HOME.into()]).collect() };
            if let (1.., said) = engine
                .run(&wish.name, ExecConfig { user: Some("0".to_owned()), ..exec_of(&known.troupe, &admit) })
                .await?
            {
                return Err(Fault::Engine(detail(&said)));
            }
            if let Some(AgentCli { program, .. }) = &wish.cli
                && engine.run(&wish.name, exec_of(&known.troupe, &Task::Find(program.clone()))).await?.0 != 0
            {
                let missing = || Fault::NoProgram { image: wish.image.clone(), program: program.clone() };
                let installer =
                    self.body(known, &image, [self.kit_mount()].into_iter().chain(cli_mount(true)));
                self.with_notices(package.ok_or_else(missing)?, |package| {
                    self.install(&engine, installer, package, program)
                })
                .await?;
            }
            known.started_at = started_at;
        }
        let mut author = Vec::new();
        for (key, variable) in [("user.name", "NAME"), ("user.email", "EMAIL")] {
            let value = git_setting(&wish.cwd, &wish.env, key).await;
            author.extend(value.iter().flat_map(|value| {
                ["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_{variable}"), value.clone()))
            }));
        }
        Ok(Ready {
            engine: engine.socket,
            container: wish.name.clone(),
            troupe: known.troupe.clone(),
            dir: wish.dir.clone(),
            env: author.into_iter().collect(),
            pins: Pins::of(wish.sign_in.iter().map(|file| wish.user_home.join(file)).chain(config)),
            is_fresh,
        })
    }

    fn home_label(&self) -> String {
        super::home_label(&self.services.settings)
    }

    fn kit_mount(&self) -> Mount {
        Mount {
            source: Source::Path(self.services.settings.data_dir.join("kit")),
            target: kit::KIT.into(),
            is_writable: false,
        }
    }

    async fn mounts(&self, engine: &Engine) -> Result<Vec<Mount>, Fault> {
        let (wish, settings) = (self.wish, &self.services.settings);
        let sockets = engine::usual_sockets(&wish.env)
            .into_iter()
            .chain([engine.socket.clone(), "/run/containerd/containerd.sock".into()]);
        let others = sockets
            .map(|socket| (socket, "the container engine's socket"))
            .chain([(settings.config_file.clone(), "troupe's config")]);
        let forbidden = Forbidden { home: settings.data_dir.clone(), others: others.collect() };
        let setting = async |key| git_setting(&wish.cwd, &wish.env, key).await;
        let obeyed = Obeyed {
            hooks: setting("core.hooksPath").await.map(|hooks| expand_home(hooks, &wish.user_home)),
            includes: match mounts::Repository::around(&wish.cwd) {
                Some(repository) => git_includes(&repository.root, &wish.env).await,
                None => Vec::new(),
            },
            has_own_work_tree: setting("core.worktree").await.is_some(),
        };
        let workspace = mounts::workspace(&wish.cwd, &wish.user_home, &obeyed, &forbidden)?;
        if let Some(folder) = mounts::git_folder(&workspace) {
            let planted = Batch::default().put(GIT_FOLDERS, wish.block, &(wish.block, folder.to_owned()));
            self.services.store.commit(planted).await.map_err(|error| Fault::Files(error.message))?;
        }
        let mut mounts = workspace.clone();
        mounts.extend([
            self.kit_mount(),
            Mount { source: Source::Path(wish.dir.clone()), target: RUN.into(), is_writable: false },
            Mount { source: Source::Volume(wish.name.clone()), target: HOME.into(), is_writable: true },
        ]);
        // The agent renews its tokens, and the host's copy must stay the one that works.
        let signed = |file: &PathBuf| Mount {
            source: Source::Path(wish.user_home.join(file)),
            target: Path::new(HOME).join(file),
            is_writable: true,
        };
        mounts.extend(wish.sign_in.iter().map(signed));
        for volume in &wish.volumes {
            let volume = mounts::volume(volume, &wish.user_home, &mounts, &forbidden)?;
            mounts.extend(mounts::guards_under(&volume, &workspace).into_iter().chain([volume]));
        }
        Ok(mounts)
    }

    /// Says when the work begins, and how it ended.
    pub(super) async fn with_notices<'a, F: Future<Output = Result<(), Fault>>>(
        &self,
        what: &'a str,
        work: impl FnOnce(&'a str) -> F,
    ) -> Result<(), Fault> {
        let (notice, began) = (Install::begun(Uuid::new_v4().to_string(), what), Instant::now());
        (self.tell)(Step::Notice(notice.clone()));
        let outcome = work(what).await;
        let seconds = Some((began.elapsed().as_secs_f64() * 10.0).round() / 10.0);
        (self.tell)(Step::Notice(match &outcome {
            Ok(()) => Install { state: InstallState::Installed, seconds, ..notice },
            Err(fault) => notice.failed(fault.to_string()),
        }));
        outcome
    }

    fn body(&self, known: &Known, image: &str, mounts: impl Iterator<Item = Mount>) -> ContainerCreateBody {
        let rules = &self.services.settings.containers;
        let labels = |is_shared: bool| {
            let block = (!is_shared).then(|| (BLOCK_LABEL.to_owned(), self.wish.block.to_string()));
            Some(
                [(HOME_LABEL.to_owned(), self.home_label())]
                    .into_iter()
                    .chain(block)
                    .collect::<HashMap<_, _>>(),
            )
        };
        let mount = |Mount { source, target, is_writable }| {
            let (typ, source, labels) = match source {
                Source::Path(path) => (MountType::BIND, path.display().to_string(), None),
                Source::Volume(name) => (
                    MountType::VOLUME,
                    name.clone(),
                    labels(name != self.wish.name).filter(|_| name.starts_with("troupe-")),
                ),
            };
            let volume_options = labels.map(|labels| MountVolumeOptions {
                labels: Some(labels),
                no_copy: Some(true),
                ..Default::default()
            });
            models::Mount {
                typ: Some(typ),
                source: Some(source),
                target: Some(target.display().to_string()),
                read_only: Some(!is_writable),
                volume_options,
                ..Default::default()
            }
        };
        // SELinux would keep it from the workspace and our socket, short of relabelling the user's files.
        let security = ["no-new-privileges"].into_iter().chain(known.has_selinux.then_some("label=disable"));
        let host = HostConfig {
            mounts: Some(mounts.map(mount).collect()),
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(security.map(str::to_owned).collect()),
            pids_limit: Some(rules.processes.into()),
            network_mode: rules.network.clone(),
            extra_hosts: (!rules.shares_network())
                .then(|| vec![format!("{}:host-gateway", super::HOST_NAME)]),
            ..Default::default()
        };
        ContainerCreateBody {
            image: Some(image.to_owned()),
            entrypoint: exec_of(&known.troupe, &Task::Idle).cmd,
            working_dir: Some("/".to_owned()),
            stop_signal: Some("SIGTERM".to_owned()),
            healthcheck: Some(models::HealthConfig {
                test: Some(vec!["NONE".to_owned()]),
                ..Default::default()
            }),
            user: Some("0".to_owned()),
            labels: labels(false),
            host_config: Some(host),
            ..Default::default()
        }
    }

    /// Starts the container, after making it if there is none, or if the one there differs from `body`.
    pub(super) async fn start(
        &self,
        engine: &Engine,
        name: &str,
        mut body: ContainerCreateBody,
    ) -> Result<Started, Fault> {
        let sources = body.host_config.iter().flat_map(|host| host.mounts.iter().flatten());
        let sources =
            sources.filter_map(|mount| mount.source.as_ref()).filter(|source| source.starts_with('/'));
        let files: Vec<_> = sources.map(|source| inode_of(Path::new(source))).collect();
        let sign_in: Vec<_> =
            self.wish.sign_in.iter().map(|file| inode_of(&self.wish.user_home.join(file))).collect();
        let labels =
            [(MAKE_LABEL, serde_json::json!([body, sign_in])), (FILES_LABEL, serde_json::json!(files))];
        let labels = labels.map(|(label, value)| (label.to_owned(), digest(&value.to_string())));
        let found = engine.inspect(name).await?;
        let own = found.as_ref().and_then(|found| found.config.as_ref()?.labels.clone()).unwrap_or_default();
        let [is_same, has_same_files] = labels.each_ref().map(|(label, value)| own.get(label) == Some(value));
        let state = found.and_then(|found| found.state).unwrap_or_default();
        let is_running = state.running == Some(true);
        // While a drawer or a job would be lost with the container, `git_guard` stands in for lost mounts.
        let will_do =
            self.wish.is_guest || (is_same && (has_same_files || engine.has_other_processes(name).await));
        match (is_running, is_same) {
            (true, _) if will_do && state.paused != Some(true) => {
                return Ok(Started { at: state.started_at, is_fresh: false });
            }
            (false, true) => {}
            _ => {
                if is_running && !is_same {
                    let note = "the container is made again, since its settings, image or sign-in have changed; only its home and its mounts are kept";
                    (self.tell)(Step::Note(note.to_owned()));
                }
                engine.remove(name).await?;
                body.labels.get_or_insert_default().extend(labels);
                let options = CreateContainerOptions { name: Some(name.to_owned()), ..Default::default() };
                engine
                    .docker
                    .create_container(Some(options), body)
                    .await
                    .map_err(|error| engine.fault(error))?;
            }
        }
        engine.docker.start_container(name, None).await.map_err(|error| engine.fault(error))?;
        let state = engine.inspect(name).await?.ok_or(Fault::Stopped)?.state;
        Ok(Started { at: state.and_then(|state| state.started_at), is_fresh: true })
    }
}

/// `troupe` is the command that runs troupe inside.
pub(super) fn exec_of(troupe: &[String], task: &Task) -> ExecConfig {
    let words = [INSIDE_VERB.to_owned(), serde_json::json!(task).to_string()];
    ExecConfig { cmd: Some(troupe.iter().cloned().chain(words).collect()), ..Default::default() }
}
