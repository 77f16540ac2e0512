// Marks a search's words in the row that was found, without touching the elements.

import { patternOf } from "../../state/rows";

/** Returns the function that takes the marks away. */
export function highlight(root: Element, query: string): () => void {
  const row = root.querySelector(".row.found");
  const marks = new Highlight();
  const texts = row && document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  for (let node = texts?.nextNode(); node; node = texts?.nextNode()) {
    for (const { index, 0: words } of node.textContent?.matchAll(patternOf(query, "gi")) ?? []) {
      marks.add(
        new StaticRange({
          startContainer: node,
          startOffset: index,
          endContainer: node,
          endOffset: index + words.length,
        }),
      );
    }
  }
  CSS.highlights.set("found", marks);
  return () => CSS.highlights.delete("found");
}
