use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use troupe_actors::archive;
use troupe_actors::process::environment;
use troupe_protocol::Error;

use crate::failure::{Doing, Failure};
use crate::home::Home;

/// Write a stopped server's blocks, history and messages to a new file
#[derive(clap::Args)]
pub struct Export {
    file: PathBuf,
}

/// Read such a file into a new home
#[derive(clap::Args)]
pub struct Import {
    file: PathBuf,
}

fn stopped_home() -> Result<(Home, File), Failure> {
    let home = Home::find()?;
    match home.create().and_then(|()| home.lock()) {
        Err(Failure::AlreadyRunning(_)) => {
            Err(Failure::Said("a server runs in this home; `troupe server stop` first".to_owned()))
        }
        lock => Ok((home, lock?)),
    }
}

impl Export {
    pub fn run(self) -> Result<(), Failure> {
        let (home, _lock) = stopped_home()?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(&self.file);
        let file = file.doing(format_args!("create {}", self.file.display()))?;
        let written = archive::export(&home.dir, BufWriter::new(&file)).and_then(|()| Ok(file.sync_all()?));
        Ok(written.inspect_err(|_| drop(std::fs::remove_file(&self.file))).map_err(Error::from)?)
    }
}

impl Import {
    pub fn run(self) -> Result<(), Failure> {
        let file = File::open(&self.file).doing(format_args!("read {}", self.file.display()))?;
        let (home, _lock) = stopped_home()?;
        Ok(archive::import(&home.dir, BufReader::new(file), environment::current()).map_err(Error::from)?)
    }
}
