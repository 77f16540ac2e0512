// Moving the focus through a list with the arrow keys.

export function stepFocus(event: KeyboardEvent, selector: string): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>(selector)];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  (event.key === "ArrowDown" ? items[at + 1] : at < 0 ? items.at(-1) : items[at - 1])?.focus();
}
