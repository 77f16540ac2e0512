//! Which block a target means. No I/O.

use troupe_protocol::{BlockId, BlockState, Candidate, Error, ErrorCode, Name};

/// Whether `target` could mean this block.
pub(super) fn could_mean(target: &str, id: BlockId, name: Option<&Name>) -> bool {
    id.starts_with(target) || name.is_some_and(|name| name.is(target))
}

/// Chooses among the blocks that a target could mean. A whole id wins over a name, a name over the
/// start of an id, and a living block over an exited one of the same name.
pub(super) fn choose(target: &str, mut candidates: Vec<Candidate>) -> Result<BlockId, Error> {
    let whole: Option<BlockId> = target.parse().ok();
    let named = |candidate: &Candidate| candidate.name.as_ref().is_some_and(|name| name.is(target));
    let strength =
        |c: &Candidate| (Some(c.blockid) == whole, named(c), named(c) && c.state != BlockState::Exited);
    let best = candidates.iter().map(strength).max();
    candidates.retain(|candidate| Some(strength(candidate)) == best);
    match candidates.as_slice() {
        [only] => Ok(only.blockid),
        [] => {
            Err(Error::not_found(format!("no block has the name or id {target:?}; `troupe ls` lists them")))
        }
        several => {
            let ids: Vec<String> = several.iter().map(|candidate| candidate.blockid.short()).collect();
            let message =
                format!("{target:?} could mean {} blocks; use an id: {}", ids.len(), ids.join(", "));
            Err(Error { candidates, ..Error::new(ErrorCode::Ambiguous, message) })
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn block(id: &str, name: &str, state: BlockState) -> Candidate {
        let blockid = format!("{id:0<8}-0000-4000-8000-000000000000").parse().unwrap();
        Candidate { blockid, name: name.parse().ok(), state }
    }

    fn resolve(target: &str, blocks: &[Candidate]) -> Result<String, Error> {
        let matching = blocks.iter().filter(|block| could_mean(target, block.blockid, block.name.as_ref()));
        choose(target, matching.cloned().collect()).map(|id| id.short())
    }

    #[test]
    fn a_name_wins_over_a_prefix_and_a_whole_id_over_a_name() {
        let first = block("add1", "", BlockState::Idle);
        let posing = block("22", &first.blockid.to_string(), BlockState::Idle);
        let blocks = [first.clone(), posing, block("33", "Add", BlockState::Exited)];
        assert_eq!(resolve("add", &blocks).unwrap(), "33000000");
        assert_eq!(resolve("add1", &blocks).unwrap(), "add10000");
        assert_eq!(resolve(&first.blockid.to_string(), &blocks).unwrap(), "add10000");
        assert_eq!(resolve("", &blocks).unwrap_err().code, ErrorCode::NotFound);
    }

    #[test]
    fn a_shared_name_means_the_living_block_or_is_refused_with_the_candidates() {
        let mut blocks =
            vec![block("11", "build", BlockState::Exited), block("22", "BUILD", BlockState::Working)];
        assert_eq!(resolve("build", &blocks).unwrap(), "22000000");
        blocks.push(block("33", "build", BlockState::Idle));
        assert_eq!(resolve("build", &blocks).unwrap_err().candidates, blocks[1..]);
    }
}
