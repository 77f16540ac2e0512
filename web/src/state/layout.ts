// A tab's layout: where its panes lie, and the changes that a person makes to it.

import type { BlockId, Layout, Share } from "../protocol";

export type Side = "left" | "right" | "top" | "bottom";

/** In fractions of the whole. */
export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Divider {
  /** The way down to the share that follows it. */
  path: number[];
  isVertical: boolean;
  /** The two parts that it is between, and how much of that the first has. */
  span: Rect;
  at: number;
}

interface Arrangement {
  panes: { id: BlockId; rect: Rect }[];
  dividers: Divider[];
}

export const WHOLE: Rect = { x: 0, y: 0, width: 1, height: 1 };

/** Weights are whole numbers, so a large total keeps the rounding small. */
const TOTAL_WEIGHT = 10_000;
const LEAST_SHARE = 0.1;

function sharesOf(layout: Layout): Share[] {
  if ("block" in layout) return [];
  return "row" in layout ? layout.row : layout.column;
}

/** A row or a column, as `layout` is, of these shares. */
function withShares(layout: Layout, shares: Share[]): Layout {
  const total = shares.reduce((sum, { weight }) => sum + weight, 0);
  const whole = shares.map((share) => ({
    ...share,
    weight: Math.ceil((share.weight / total) * TOTAL_WEIGHT),
  }));
  return "row" in layout ? { row: whole } : { column: whole };
}

/** Left to right, and top to bottom. */
export function blocksOf(layout: Layout | null): BlockId[] {
  if (!layout) return [];
  return "block" in layout ? [layout.block] : sharesOf(layout).flatMap((share) => blocksOf(share.layout));
}

export function arrange(layout: Layout, rect = WHOLE, path: number[] = []): Arrangement {
  if ("block" in layout) return { panes: [{ id: layout.block, rect }], dividers: [] };
  const shares = sharesOf(layout);
  const isVertical = "row" in layout;
  const total = shares.reduce((sum, { weight }) => sum + weight, 0);
  const part = (from: number, size: number): Rect =>
    isVertical
      ? { ...rect, x: rect.x + (rect.width * from) / total, width: (rect.width * size) / total }
      : { ...rect, y: rect.y + (rect.height * from) / total, height: (rect.height * size) / total };
  const all: Arrangement = { panes: [], dividers: [] };
  let from = 0;
  shares.forEach(({ weight, layout: inner }, index) => {
    const last = shares[index - 1]?.weight;
    if (last) {
      const span = part(from - last, last + weight);
      all.dividers.push({ path: [...path, index], isVertical, span, at: last / (last + weight) });
    }
    const { panes, dividers } = arrange(inner, part(from, weight), [...path, index]);
    all.panes.push(...panes);
    all.dividers.push(...dividers);
    from += weight;
  });
  return all;
}

/** With the divider at `path` moved to `at`. */
export function resized(layout: Layout, [index = 0, ...deeper]: number[], at: number): Layout {
  const shares = sharesOf(layout).map((share) => ({ ...share }));
  const [first, second] = [shares[index - 1], shares[index]];
  if (!second) return layout;
  if (deeper.length > 0) {
    second.layout = resized(second.layout, deeper, at);
  } else if (first) {
    const both = first.weight + second.weight;
    first.weight = both * Math.min(1 - LEAST_SHARE, Math.max(LEAST_SHARE, at));
    second.weight = both - first.weight;
  }
  return withShares(layout, shares);
}

/** With `block` taken from wherever it was, and given half of `target`'s room. */
export function placed(layout: Layout, block: BlockId, target: BlockId, side: Side): Layout | null {
  if ("block" in layout) {
    if (layout.block !== target) return layout.block === block ? null : layout;
    const pair = [layout, { block }].map((one) => ({ weight: TOTAL_WEIGHT / 2, layout: one }));
    if (side === "left" || side === "top") pair.reverse();
    return side === "left" || side === "right" ? { row: pair } : { column: pair };
  }
  const shares = sharesOf(layout).flatMap(({ weight, layout: inner }) => {
    const kept = placed(inner, block, target, side);
    return kept ? [{ weight, layout: kept }] : [];
  });
  return shares.length > 1 ? withShares(layout, shares) : (shares[0]?.layout ?? null);
}
