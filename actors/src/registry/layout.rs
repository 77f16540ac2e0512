//! Adding blocks to a layout, pruning them from it, and checking one. No I/O.

use troupe_protocol::{BlockId, Error, Layout, Share, limits};

/// More panes than this side by side are too narrow to read.
const COLUMNS: usize = 3;

/// Puts the block beside all the others, or if there are enough of those, below the fewest.
pub(super) fn with(layout: Option<Layout>, block: BlockId) -> Layout {
    match layout {
        None => Layout::Block(block),
        Some(Layout::Row(mut columns)) if columns.len() >= COLUMNS => {
            if let Some(shortest) = columns.iter_mut().min_by_key(|column| column.layout.blocks().len()) {
                shortest.layout = Layout::Column(match shortest.layout.clone() {
                    Layout::Column(shares) => joined(shares, block),
                    other => joined(vec![Share { weight: 100, layout: other }], block),
                });
            }
            Layout::Row(columns)
        }
        Some(Layout::Row(shares)) => Layout::Row(joined(shares, block)),
        Some(other) => Layout::Row(joined(vec![Share { weight: 100, layout: other }], block)),
    }
}

/// It gets an average share.
fn joined(mut shares: Vec<Share>, block: BlockId) -> Vec<Share> {
    let average = shares.iter().map(|share| usize::from(share.weight)).sum::<usize>() / shares.len().max(1);
    shares.push(Share { weight: average as u16, layout: Layout::Block(block) });
    shares
}

/// A split that is left with one part becomes that part.
pub(super) fn without(layout: Layout, block: BlockId) -> Option<Layout> {
    let (shares, split): (_, fn(Vec<Share>) -> Layout) = match layout {
        Layout::Block(id) => return (id != block).then_some(layout),
        Layout::Row(shares) => (shares, Layout::Row),
        Layout::Column(shares) => (shares, Layout::Column),
    };
    let prune = |Share { weight, layout }| Some(Share { weight, layout: without(layout, block)? });
    let mut shares: Vec<Share> = shares.into_iter().filter_map(prune).collect();
    if shares.len() > 1 { Some(split(shares)) } else { shares.pop().map(|only| only.layout) }
}

pub(super) fn check(layout: &Layout) -> Result<(), Error> {
    let mut blocks = layout.blocks();
    blocks.sort();
    match blocks.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(twice) => Err(Error::invalid(format!("the layout has block {} twice", twice[0].short()))),
        None => check_splits(layout, limits::LAYOUT_DEPTH),
    }
}

fn check_splits(layout: &Layout, depth: usize) -> Result<(), Error> {
    let shares = layout.shares();
    match layout {
        Layout::Block(_) => Ok(()),
        _ if depth == 0 => {
            Err(Error::invalid(format!("a layout nests at most {} deep", limits::LAYOUT_DEPTH)))
        }
        _ if shares.is_empty() || shares.iter().any(|share| share.weight == 0) => {
            Err(Error::invalid("each row and column needs a part, and each part a weight above 0"))
        }
        _ => shares.iter().try_for_each(|share| check_splits(&share.layout, depth - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_collapses_a_split_and_keeps_the_other_weights() {
        let [a, b, c] = [(); 3].map(|()| BlockId::random());
        let share = |weight, layout| Share { weight, layout };
        let right = Layout::Column(vec![share(1, Layout::Block(b)), share(1, Layout::Block(c))]);
        let layout = Layout::Row(vec![share(3, Layout::Block(a)), share(7, right)]);
        let pruned = without(layout, b).unwrap();
        assert_eq!(pruned, Layout::Row(vec![share(3, Layout::Block(a)), share(7, Layout::Block(c))]));
        assert_eq!(with(Some(pruned.clone()), b).shares()[2].weight, 5);
        assert_eq!(without(pruned, a), Some(Layout::Block(c)));
        assert_eq!(without(Layout::Block(c), c), None);
        let grid = (0..7).fold(None, |layout, _| Some(with(layout, BlockId::random()))).unwrap();
        assert_eq!(
            grid.shares().iter().map(|column| column.layout.blocks().len()).collect::<Vec<_>>(),
            [3, 2, 2]
        );
    }
}
