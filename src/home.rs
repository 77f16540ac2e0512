//! Where troupe keeps its state, and the files in it that the CLI, the keeper and the server share.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::failure::{Doing, Failure};

const VARIABLE: &str = "TROUPE_HOME";

pub fn own_binary() -> Result<PathBuf, Failure> {
    std::env::current_exe().doing("find troupe's own binary")
}

#[derive(Clone)]
pub struct Home {
    pub dir: PathBuf,
    pub config: PathBuf,
    /// `TROUPE_HOME` names it.
    is_chosen: bool,
}

impl Home {
    pub fn find() -> Result<Self, Failure> {
        let variable =
            |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(dir) = variable(VARIABLE) {
            let dir = std::path::absolute(dir).doing("find TROUPE_HOME")?;
            return Ok(Self { config: dir.join("config.toml"), dir, is_chosen: true });
        }
        let xdg = |name: &str, in_home: &str| {
            let base = variable(name)
                .filter(|dir| dir.is_absolute())
                .or_else(|| Some(std::env::home_dir()?.join(in_home)));
            base.map(|base| base.join("troupe"))
                .ok_or_else(|| Failure::Said("set HOME or TROUPE_HOME".to_owned()))
        };
        let config = xdg("XDG_CONFIG_HOME", ".config")?.join("config.toml");
        Ok(Self { dir: xdg("XDG_STATE_HOME", ".local/state")?, config, is_chosen: false })
    }

    /// A `troupe` that finds this same home, and holds no directory busy.
    pub fn command(&self, binary: &Path) -> Command {
        let mut command = Command::new(binary);
        command.current_dir("/").envs(self.is_chosen.then_some((VARIABLE, &self.dir)));
        command
    }

    /// Makes the folder, for this user alone.
    pub fn create(&self) -> Result<(), Failure> {
        let doing = format!("use {} as troupe's home", self.dir.display());
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir).doing(&doing)?;
        let found = self.dir.metadata().doing(&doing)?;
        let is_sticky = found.mode() & 0o1000 != 0;
        if is_sticky || found.uid() != rustix::process::geteuid().as_raw() {
            return Err(Failure::Said(format!("cannot {doing}: it is shared, or another user's")));
        }
        fs::set_permissions(&self.dir, Permissions::from_mode(0o700)).doing(doing)
    }

    /// Held by the keeper for as long as it lives.
    pub fn lock(&self) -> Result<File, Failure> {
        let path = self.dir.join("lock");
        let file = File::options().append(true).create(true).open(&path);
        let file = file.doing(format_args!("open {}", path.display()))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(Failure::AlreadyRunning(self.dir.clone())),
            Err(TryLockError::Error(error)) => Err(error).doing("lock troupe's home"),
        }
    }

    pub fn token(&self) -> Result<String, Failure> {
        let path = self.dir.join("token");
        Ok(fs::read_to_string(&path).doing(format_args!("read {}", path.display()))?.trim().to_owned())
    }

    /// Replaces a file in one step, readable by this user alone.
    pub fn write(&self, name: &str, contents: &str) -> Result<(), Failure> {
        let (path, draft) = (self.dir.join(name), self.dir.join(format!("{name}.new")));
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft);
        file.and_then(|mut file| file.write_all(contents.as_bytes()))
            .and_then(|()| fs::rename(&draft, &path))
            .doing(format_args!("write {}", path.display()))
    }

    pub fn api_socket(&self) -> PathBuf {
        self.dir.join("troupe.sock")
    }

    pub fn keeper_socket(&self) -> PathBuf {
        self.dir.join("keeper.sock")
    }

    pub fn bin_dir(&self) -> PathBuf {
        self.dir.join("bin")
    }

    /// Where a server that the CLI started logs.
    pub fn log(&self) -> PathBuf {
        self.dir.join("server.log")
    }
}
