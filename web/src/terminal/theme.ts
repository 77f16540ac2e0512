// The terminal's colours, read from the style sheet so that each theme is defined in one place.

import type { ITheme } from "@xterm/xterm";

const HUES = ["Black", "Red", "Green", "Yellow", "Blue", "Magenta", "Cyan", "White"] as const;

export function themeOf(element: Element): ITheme {
  const style = getComputedStyle(element);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`).trim();
  const theme: ITheme = {
    background: colour("pane"),
    foreground: colour("text"),
    cursor: colour("text"),
    cursorAccent: colour("pane"),
    selectionBackground: colour("selection"),
  };
  for (const hue of HUES) {
    const name = hue.toLowerCase() as Lowercase<typeof hue>;
    theme[name] = colour(`ansi-${name}`);
    theme[`bright${hue}`] = colour(`ansi-bright-${name}`);
  }
  return theme;
}
