//! How each shell is told to run a command, or an init script after the user's own start-up files.

use std::path::{Path, PathBuf};

use crate::process::environment::Environment;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct InitScripts {
    /// For any shell that has none of its own.
    pub any: Option<String>,
    pub bash: Option<String>,
    pub zsh: Option<String>,
    pub fish: Option<String>,
    pub pwsh: Option<String>,
}

impl InitScripts {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        [&self.any, &self.bash, &self.zsh, &self.fish, &self.pwsh].into_iter().flatten()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Bash,
    Zsh,
    Fish,
    Pwsh,
    /// Reads the file that `ENV` names.
    Posix,
    /// Takes `-c`, and that is all that we know.
    Other,
}

/// A program's arguments, and the variables and files that they need.
#[derive(Default)]
pub(super) struct Invocation {
    pub args: Vec<String>,
    pub env: Environment,
    pub files: Vec<(PathBuf, String)>,
}

pub(super) struct Shell<'a> {
    dialect: Dialect,
    options: &'a [String],
    script: Option<&'a str>,
    /// Where its files go.
    dir: &'a Path,
}

impl<'a> Shell<'a> {
    /// None if there is a script, and no known way to give it to this shell.
    pub fn new(
        program: &Path,
        options: &'a [String],
        scripts: &'a InitScripts,
        dir: &'a Path,
    ) -> Option<Self> {
        let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let (dialect, own) = match name.split(['-', '.']).next() {
            Some("bash") => (Dialect::Bash, &scripts.bash),
            Some("zsh") => (Dialect::Zsh, &scripts.zsh),
            Some("fish") => (Dialect::Fish, &scripts.fish),
            Some("pwsh") => (Dialect::Pwsh, &scripts.pwsh),
            Some("sh" | "dash" | "ash" | "ksh" | "mksh") => (Dialect::Posix, &None),
            _ => (Dialect::Other, &None),
        };
        let script = own.as_deref().or(scripts.any.as_deref());
        (script.is_none() || dialect != Dialect::Other).then_some(Self { dialect, options, script, dir })
    }

    pub fn has_script(&self) -> bool {
        self.script.is_some()
    }

    /// A program's name as the first word of a command.
    pub fn program_word(&self, program: &str) -> String {
        format!("{}{}", if self.dialect == Dialect::Pwsh { "& " } else { "" }, self.quote(program))
    }

    /// Runs `line` after the script, with `args` added as plain words.
    pub fn command(&self, line: &str, args: &[String]) -> Invocation {
        let (mut invocation, source) = self.with_script();
        let words = [line.to_owned()].into_iter().chain(args.iter().map(|arg| self.quote(arg)));
        let command =
            source.map_or(String::new(), |source| source + "\n") + &words.collect::<Vec<_>>().join(" ");
        invocation.args.extend(["-c".to_owned(), command]);
        invocation
    }

    pub fn interactive(&self, env: &Environment) -> Invocation {
        let (mut invocation, source) = self.with_script();
        let Some(source) = source else { return invocation };
        let mut write = |name: &str, text: String| {
            invocation.files.push((self.dir.join(name), text));
            self.dir.join(name).display().to_string()
        };
        match self.dialect {
            Dialect::Fish => invocation.args.extend(["--init-command".to_owned(), source]),
            Dialect::Pwsh => invocation.args.extend(["-NoExit".to_owned(), "-Command".to_owned(), source]),
            Dialect::Bash => {
                // A login shell ignores --rcfile, so the file reads what that would have read.
                let mut took = |flags: &[&str]| {
                    invocation.args.extract_if(.., |arg| flags.contains(&arg.as_str())).count() > 0
                };
                let users = match (took(&["-l", "--login"]), took(&["--norc"]), took(&["--noprofile"])) {
                    (true, _, false) => BASH_LOGIN,
                    (false, false, _) => "[ -r ~/.bashrc ] && . ~/.bashrc",
                    _ => "",
                };
                let file = write("bashrc", format!("{users}\n{source}\n"));
                invocation.args.splice(..0, ["--rcfile".to_owned(), file]);
            }
            Dialect::Zsh => {
                // zsh reads each of these from ZDOTDIR, which the user's own may change in between.
                let (ours, given) = (self.quote(&self.dir.display().to_string()), env.get("ZDOTDIR"));
                let users = |name: &str| {
                    format!(
                        "if [[ -n $_troupe_zdotdir ]]; then ZDOTDIR=$_troupe_zdotdir; else unset ZDOTDIR; fi\n\
                         [[ -r ${{ZDOTDIR:-$HOME}}/{name} ]] && source \"${{ZDOTDIR:-$HOME}}/{name}\"\n"
                    )
                };
                let back = format!("_troupe_zdotdir=${{ZDOTDIR-}}; ZDOTDIR={ours}\n");
                let first = format!("_troupe_zdotdir={}\n", self.quote(given.map_or("", String::as_str)));
                write(".zshenv", first + &users(".zshenv") + &back);
                write(".zprofile", users(".zprofile") + &back);
                write(".zshrc", format!("{}unset _troupe_zdotdir\n{source}\n", users(".zshrc")));
                invocation.env.insert("ZDOTDIR".to_owned(), self.dir.display().to_string());
            }
            Dialect::Posix | Dialect::Other => {
                let users = env.get("ENV").map_or("unset ENV".to_owned(), |file| {
                    format!("ENV={}; [ -r \"$ENV\" ] && . \"$ENV\"", self.quote(file))
                });
                let file = write("env", format!("{users}\n{source}\n"));
                invocation.env.insert("ENV".to_owned(), file);
            }
        }
        invocation
    }

    /// The options and the script's file, and the command that reads that file.
    fn with_script(&self) -> (Invocation, Option<String>) {
        let file = self.dir.join(if self.dialect == Dialect::Pwsh { "script.ps1" } else { "script" });
        let verb = if self.dialect == Dialect::Fish { "source" } else { "." };
        let source = self.script.map(|_| format!("{verb} {}", self.quote(&file.display().to_string())));
        // A script pasted from Windows would otherwise end each word in a carriage return.
        let files = Vec::from_iter(self.script.map(|script| (file, script.replace("\r\n", "\n") + "\n")));
        (Invocation { args: self.options.to_vec(), env: Environment::new(), files }, source)
    }

    fn quote(&self, word: &str) -> String {
        let inside = match self.dialect {
            Dialect::Fish => word.replace('\\', r"\\").replace('\'', r"\'"),
            // PowerShell also takes the curly quotes for a plain one.
            Dialect::Pwsh => {
                word.chars().flat_map(|c| [c].repeat(1 + usize::from("'‘’‚‛".contains(c)))).collect()
            }
            _ => return quote_for_sh(word),
        };
        format!("'{inside}'")
    }
}

pub(super) fn quote_for_sh(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

const BASH_LOGIN: &str = "[ -r /etc/profile ] && . /etc/profile
if [ -r ~/.bash_profile ]; then . ~/.bash_profile
elif [ -r ~/.bash_login ]; then . ~/.bash_login
elif [ -r ~/.profile ]; then . ~/.profile
fi";
