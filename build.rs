//! Bundles `web/` into `OUT_DIR/page/dist`, which `src/http/page.rs` embeds, and makes the binary quick to start.
//!
//! npm runs on a copy, so the source tree is only read. A packaged crate has the bundle, and needs no npm.
//! Without the `page` feature nothing runs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fmt, fs, io};

const LOCK: &str = "package-lock.json";

/// Everything in `web/` that the bundle depends on.
const SOURCES: [&str; 4] = ["package.json", LOCK, "tsconfig.json", "src"];

enum Failure {
    NoNpm,
    Npm { command: String, output: Output },
    Io { path: PathBuf, cause: io::Error },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WAY_OUT: &str = "pass `--no-default-features` to build troupe without the page";
        match self {
            Self::NoNpm => {
                write!(f, "the web page needs npm, which is not on PATH: install Node.js 20+, or {WAY_OUT}")
            }
            Self::Npm { command, output } => {
                let printed = [&output.stdout[..], &output.stderr[..]].concat();
                writeln!(f, "`npm {command}` failed for the web page ({}):", output.status)?;
                writeln!(f, "{}", String::from_utf8_lossy(&printed))?;
                write!(f, "fix that, or {WAY_OUT}")
            }
            Self::Io { path, cause } => write!(f, "cannot build the web page: {}: {cause}", path.display()),
        }
    }
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        // Relocating 40,000 pointers and loading libgcc would be much of what a call of the CLI costs.
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    if env::var_os("CARGO_FEATURE_PAGE").is_none() {
        return;
    }
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    if let Err(failure) = bundle(Path::new("web"), &Path::new(&out).join("page")) {
        for line in failure.to_string().lines().filter(|line| !line.trim().is_empty()) {
            println!("cargo::error={line}");
        }
    }
}

fn bundle(web: &Path, work: &Path) -> Result<(), Failure> {
    let dist = work.join("dist");
    empty(&dist)?;
    if web.join(LOCK).exists() {
        empty(&work.join("src"))?;
        for name in SOURCES {
            println!("cargo::rerun-if-changed={}", web.join(name).display());
            copy(&web.join(name), &work.join(name))?;
        }
        install(work)?;
        npm(work, "run --silent bundle")?;
    } else {
        copy(&web.join("dist"), &dist)?;
    }
    println!("cargo::rustc-env=TROUPE_PAGE_DIGEST={:016x}", digest(&dist)?);
    Ok(())
}

/// Installs the packages, unless those of this lock file are there.
fn install(work: &Path) -> Result<(), Failure> {
    // `npm ci` empties node_modules first, so an install that is cut short leaves no receipt.
    let receipt = work.join("node_modules/.installed-lock");
    let lock = read(&work.join(LOCK))?;
    if fs::read(&receipt).is_ok_and(|installed| installed == lock) {
        return Ok(());
    }
    npm(work, "ci --ignore-scripts --no-audit --no-fund")?;
    fs::write(&receipt, lock).map_err(at(&receipt))
}

fn npm(work: &Path, command: &str) -> Result<(), Failure> {
    match Command::new("npm").args(command.split(' ')).current_dir(work).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(Failure::Npm { command: command.to_owned(), output }),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(Failure::NoNpm),
        Err(cause) => Err(Failure::Io { path: "npm".into(), cause }),
    }
}

/// Changes whenever the bundle does. The server sends it as the ETag.
fn digest(dist: &Path) -> Result<u64, Failure> {
    let mut hasher = DefaultHasher::new();
    for file in list(dist)? {
        read(&file)?.hash(&mut hasher);
    }
    Ok(hasher.finish())
}

fn copy(from: &Path, to: &Path) -> Result<(), Failure> {
    if !from.is_dir() {
        // `fs::copy` would keep a read-only source's mode, and the next build could not overwrite it.
        return fs::write(to, read(from)?).map_err(at(to));
    }
    fs::create_dir_all(to).map_err(at(to))?;
    list(from)?.iter().try_for_each(|path| copy(path, &to.join(path.file_name().unwrap_or_default())))
}

fn empty(folder: &Path) -> Result<(), Failure> {
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(at(folder))?;
    }
    fs::create_dir_all(folder).map_err(at(folder))
}

/// A folder's entries in a fixed order, less hidden ones such as an editor's lock files.
fn list(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(at(folder))? {
        let entry = entry.map_err(at(folder))?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn read(file: &Path) -> Result<Vec<u8>, Failure> {
    fs::read(file).map_err(at(file))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| Failure::Io { path: path.to_owned(), cause }
}
