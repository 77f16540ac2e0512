//! How a mistake in the config is told: its file, its line, and what was probably meant.

use std::io;
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {source}", .path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{}: {}{}", .path.display(), in_plain_words(.source), nearest(.source.message()))]
    Parse { path: PathBuf, source: Box<toml::de::Error> },
    #[error("{}, line {line}: [{table}] {}{}", .path.display(), in_plain_words(.problem), nearest(.problem))]
    Table { path: PathBuf, line: usize, table: String, problem: String },
}

/// What is wrong in a table that is checked after it was read, and the keys that lead there.
pub(super) struct Mistake(pub Vec<String>, pub String);

impl Mistake {
    /// Its line is that of the last of those keys that the file has.
    pub fn placed(self, table: &[&str], text: &str, path: &Path) -> ConfigError {
        let document = DeTable::parse(text).ok().map(|root| DeValue::Table(root.into_inner()));
        let (mut value, mut at) = (document.as_ref(), 0);
        for key in table.iter().copied().chain(self.0.iter().map(String::as_str)) {
            let inner = value.and_then(|value| {
                key.parse().ok().and_then(|index: usize| value.get(index)).or(value.get(key))
            });
            (value, at) = inner.map_or((None, at), |inner| (Some(inner.get_ref()), inner.span().start));
        }
        let line = 1 + text.bytes().take(at).filter(|byte| *byte == b'\n').count();
        ConfigError::Table { path: path.to_owned(), line, table: table.join("."), problem: self.1 }
    }
}

/// serde names what it did not know, and then all that it does, each in backticks.
fn nearest(problem: &str) -> String {
    let mut names = problem.split('`').skip(1).step_by(2);
    let Some(given) = names.next().filter(|_| problem.starts_with("unknown ")) else { return String::new() };
    let is_in = |table: &str| {
        table.lines().any(|line| line.trim_start_matches("# ").starts_with(&format!("{given} =")))
    };
    let home = super::DEFAULTS[0]
        .split("\n[")
        .skip(1)
        .find(|table| is_in(table))
        .and_then(|table| table.split_once(']'));
    if let Some((table, _)) =
        home.filter(|_| problem.starts_with("unknown field") && problem.contains("`server`"))
    {
        return format!("; `{given}` goes under [{table}]");
    }
    let closest = names.map(|name| (strsim::damerau_levenshtein(given, name), name)).min();
    closest
        .filter(|(edits, _)| *edits <= given.len().div_ceil(3))
        .map_or(String::new(), |(_, name)| format!("; did you mean `{name}`?"))
}

fn in_plain_words(error: &impl ToString) -> String {
    let said = error.to_string();
    said.trim_end()
        .replace("expected u32", "expected a whole number")
        .replace("expected f64", "expected a number")
}
