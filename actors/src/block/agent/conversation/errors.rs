//! Recognising a provider's errors in what agents print, and saying them plainly.

use troupe_protocol::keeper::Exit;
use troupe_protocol::text::sanitised;

use super::Rules;
use crate::container::bridge;

/// The last distinct errors on stderr that are kept for a turn, and the length of each.
const SUSPICIONS: usize = 8;
const LINE_CHARS: usize = 400;

/// An agent has given up, whatever it goes on to report.
const FATAL: [&str; 5] = ["❌", "[ERROR]", "Non-retryable", "BadRequestError", "AuthenticationError"];
const SUSPECT: [&str; 5] = ["Error:", "detail:", "Details:", "RateLimitError", "API call failed"];
const GAVE_UP: &str = "API call failed after";

fn has_any(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    // A status must be a whole number, not part of an id or a port.
    let has = |word: &&str| {
        if word.len() == 3 {
            text.split(|c: char| !c.is_alphanumeric()).any(|part| part == *word)
        } else {
            text.contains(word)
        }
    };
    words.iter().any(has)
}

pub(crate) fn is_limit(error: &str) -> bool {
    has_any(error, &["429", "rate limit", "rate_limit", "usage limit", "quota"])
}

fn is_sign_in(error: &str) -> bool {
    has_any(error, &["401", "authentication", "unauthorized", "not logged in", "invalid api key"])
}

pub(super) fn is_retry(line: &str, rules: &Rules) -> bool {
    let is_marked = rules.retry_marker.as_ref().is_some_and(|marker| line.contains(marker));
    is_marked || (has_any(line, &["retrying"]) && (is_limit(line) || is_sign_in(line)))
}

pub(super) fn is_suspect(line: &str) -> bool {
    !line.starts_with("INFO")
        && !line.starts_with("DEBUG")
        && FATAL.iter().chain(&SUSPECT).any(|word| line.contains(word))
}

/// The end of a line, where a log has its message.
pub(super) fn gist(line: &str) -> String {
    let line = sanitised(line);
    let message = line.rsplit_once("error=").map_or(&*line, |(_, message)| message).trim().trim_matches('"');
    message.chars().skip(message.chars().count().saturating_sub(LINE_CHARS)).collect()
}

/// Adds the line as the latest, once.
pub(super) fn keep(suspicions: &mut Vec<String>, line: &str) {
    let line = gist(line);
    suspicions.retain(|other| *other != line);
    suspicions.push(line);
    suspicions.drain(..suspicions.len().saturating_sub(SUSPICIONS));
}

/// The error behind a turn that was reported as a success, if there is one. What the model says about
/// an error is no error, so only an output that begins with the agent's own words for one counts.
pub(super) fn behind_success(output: &str, ended_on_tool: bool, suspicions: &[String]) -> Option<String> {
    let is_fatal = |line: &&String| {
        line.contains(GAVE_UP)
            || (FATAL.iter().any(|word| line.contains(word))
                && (is_limit(line) || is_sign_in(line) || line.contains("HTTP ")))
    };
    let said_nothing = output.trim().is_empty() && !ended_on_tool;
    let logged = suspicions.iter().rfind(is_fatal).or(suspicions.last().filter(|_| said_nothing)).cloned();
    logged.or_else(|| {
        output.trim_start_matches(|c: char| !c.is_alphabetic()).starts_with(GAVE_UP).then(|| gist(output))
    })
}

pub(super) fn in_plain_words(error: &str, rules: &Rules) -> String {
    let error = error.trim().trim_end_matches('.');
    match &rules.login {
        Some(login) if is_sign_in(error) => format!("{error}. It needs to be signed in: run `{login}`"),
        None if is_sign_in(error) => format!("{error}. It needs to be signed in"),
        _ => error.to_owned(),
    }
}

/// Why a process ended by itself, in words.
pub(super) fn death(exit: Option<Exit>, stderr: &str) -> String {
    let last = stderr.lines().last().filter(|_| exit == Some(Exit::Code(bridge::FAILED)));
    if let Some(why) = last.and_then(|line| line.strip_prefix(bridge::REASON_PREFIX)) {
        return sanitised(why);
    }
    let (how, said) = (exit.map_or("ended".to_owned(), |exit| exit.to_string()), sanitised(stderr));
    format!("the agent {how}{}{}", if said.trim().is_empty() { "" } else { ": " }, said.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_success_is_doubted_only_on_the_agents_own_evidence() {
        let logged = |line: &str| Vec::from_iter(is_suspect(line).then(|| line.to_owned()));
        assert!(behind_success("done", false, &logged("❌ AuthenticationError: HTTP 401")).is_some());
        assert!(behind_success("", false, &logged("Error: no such model")).is_some());
        assert!(behind_success("API call failed after 3 retries: 500", false, &[]).is_some());
        assert_eq!(behind_success("done", false, &logged("[ERROR] an extension did not load")), None);
        assert_eq!(behind_success("", true, &logged("Error: the tool was denied")), None);
        assert_eq!(behind_success("Your log says: API call failed after 3 retries", false, &[]), None);
    }

    #[test]
    fn a_status_is_not_found_inside_a_port() {
        assert!(
            is_sign_in("status 401, url: http://127.0.0.1:4010")
                && !is_sign_in("status 500, url: http://127.0.0.1:4010")
        );
    }
}
