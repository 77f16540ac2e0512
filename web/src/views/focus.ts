// Moving the focus through a list with the arrow keys.

export function stepFocus(event: KeyboardEvent, selector: string): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>(selector)];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  items[at + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}
