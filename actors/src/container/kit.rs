//! troupe's own binary, made to run in any image: it takes the host's loader and libraries with it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::Process;

/// Where a container has it.
pub(super) const KIT: &str = "/opt/troupe";
pub(crate) const BIN: &str = "/opt/troupe/bin";

/// bash for a prompt if the image has it, and else whatever shell it has.
const SHELL: &str = "#!/bin/sh\n[ $# = 0 ] && [ -z \"$ENV\" ] && command -v bash >/dev/null && exec bash\nexec /bin/sh \"$@\"\n";
pub(crate) const SHELL_PATH: &str = "/opt/troupe/shell/sh";

/// Brings `dir` up to date, and gives the command that runs troupe inside. It blocks.
pub(super) fn pack(dir: &Path) -> io::Result<Vec<String>> {
    for folder in ["", "bin", "lib", "shell"].map(|name| dir.join(name)) {
        fs::create_dir_all(&folder)
            .and_then(|()| fs::set_permissions(&folder, Permissions::from_mode(0o755)))?;
    }
    let binary = Process::current().binary();
    mirror(&binary, &dir.join("lib/troupe"))?;
    // This is all that ldd does. A static binary prints its version instead, and needs nothing more.
    let traced = Command::new(&binary).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output()?;
    let mut command = Vec::new();
    for line in String::from_utf8_lossy(&traced.stdout)
        .lines()
        .filter_map(|line| Some(line.trim().rsplit_once(" (0x")?.0))
    {
        match line.split_once(" => ").filter(|(name, _)| !name.starts_with('/')) {
            Some((name, path)) => mirror(Path::new(path), &dir.join("lib").join(name))?,
            None if line.starts_with('/') => {
                mirror(Path::new(line.rsplit(" => ").next().unwrap_or(line)), &dir.join("lib/loader"))?;
                command =
                    vec![format!("{KIT}/lib/loader"), "--library-path".to_owned(), format!("{KIT}/lib")];
            }
            None => {}
        }
    }
    command.push(format!("{KIT}/lib/troupe"));
    for (name, script) in [
        ("bin/troupe", format!("#!/bin/sh\nexec {} \"$@\"\n", command.join(" "))),
        ("shell/sh", SHELL.to_owned()),
    ] {
        if fs::read_to_string(dir.join(name)).ok().as_ref() != Some(&script) {
            replace(&dir.join(name), |draft| fs::write(draft, &script))?;
        }
    }
    Ok(command)
}

fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    let source = from.metadata()?;
    let is_current = |copy: fs::Metadata| {
        (copy.len(), copy.mtime(), copy.mtime_nsec()) == (source.len(), source.mtime(), source.mtime_nsec())
    };
    if to.metadata().is_ok_and(is_current) {
        return Ok(());
    }
    replace(to, |draft| {
        fs::copy(from, draft).and_then(|_| fs::File::open(draft)?.set_modified(source.modified()?))
    })
}

/// In one step, since running containers use these files.
fn replace(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft: PathBuf = path.with_file_name(uuid::Uuid::new_v4().to_string());
    let replaced = write(&draft)
        .and_then(|()| fs::set_permissions(&draft, Permissions::from_mode(0o755)))
        .and_then(|()| fs::rename(&draft, path));
    replaced.inspect_err(|_| drop(fs::remove_file(&draft)))
}
