//! Which block a target means. No I/O.

use troupe_protocol::{BlockId, BlockState, Candidate, Error, ErrorCode, Name};

use crate::block::Record;

/// What a target is looked up for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Only the name that listings show counts, so that nobody closes a block by one that it has lost.
    Control,
    Message,
}

/// How a target fits a block, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    StartOfId,
    FirstName,
    Registered,
    Shown,
    Uid,
    Id,
}

pub(super) fn fit(target: &str, record: &Record, purpose: Purpose) -> Option<Fit> {
    let is = |name: Option<&Name>| name.is_some_and(|name| name.is(target));
    let fits = [
        (Fit::Id, target.parse() == Ok(record.id)),
        // A UID must not win over the name of another block that someone means to close.
        (if purpose == Purpose::Message { Fit::Uid } else { Fit::Shown }, is(record.uid().as_ref())),
        (Fit::Shown, is(record.name.as_ref())),
        (Fit::Registered, purpose == Purpose::Message && is(record.registered_name())),
        (Fit::FirstName, purpose == Purpose::Message && is(record.first_name.as_ref())),
        (Fit::StartOfId, record.id.starts_with(target)),
    ];
    fits.into_iter().find_map(|(fit, holds)| holds.then_some(fit))
}

/// A whole id wins, then a UID, then a name, then the start of an id. Of the blocks with that name, the
/// dead count only if none lives, and a shown name wins over a stable one.
pub(super) fn choose(target: &str, mut fitting: Vec<(Fit, Candidate)>) -> Result<(Fit, BlockId), Error> {
    let strength = |(fit, candidate): &(Fit, Candidate)| {
        let is_named = *fit > Fit::StartOfId;
        (Some(*fit).filter(|fit| *fit >= Fit::Uid), is_named && candidate.state != BlockState::Exited, *fit)
    };
    let best = fitting.iter().map(strength).max();
    fitting.retain(|one| Some(strength(one)) == best);
    match fitting.as_slice() {
        [(fit, only)] => Ok((*fit, only.blockid)),
        [] => {
            Err(Error::not_found(format!("no block has the name or id {target:?}; `troupe ls` lists them")))
        }
        several => {
            let ids: Vec<String> = several.iter().map(|(_, candidate)| candidate.blockid.short()).collect();
            let message =
                format!("{target:?} could mean {} blocks; use an id: {}", ids.len(), ids.join(", "));
            let candidates = fitting.into_iter().map(|(_, candidate)| candidate).collect();
            Err(Error { candidates, ..Error::new(ErrorCode::Ambiguous, message) })
        }
    }
}

/// Whether taking `name` would draw messages that are meant for this block.
pub(super) fn would_pose_as(name: &Name, record: &Record) -> bool {
    let is_short_id = name.as_str().len() >= record.id.short().len();
    fit(name.as_str(), record, Purpose::Message).is_some_and(|fit| fit > Fit::StartOfId || is_short_id)
}

/// These two stand for the person, as a target and as a sender.
pub(super) fn check(name: Option<&Name>) -> Result<(), Error> {
    match name.filter(|name| name.is("attention") || name.is("operator")) {
        Some(name) => Err(Error::invalid(format!("the name {name} stands for the person; choose another"))),
        None => Ok(()),
    }
}

/// The first of `stem-1`, `stem-2`, … that is not taken.
pub(super) fn unused(stem: &str, is_taken: impl Fn(&str) -> bool) -> Option<Name> {
    (1..).map(|number| format!("{stem}-{number}")).find(|name| !is_taken(name))?.parse().ok()
}
