// An xterm.js terminal in an element: its font, its colours, and the size that would fill the element.
//
// It uses the DOM renderer. Browsers allow a page about 16 WebGL contexts and blank the oldest.

import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import type { TermSize } from "../protocol";
import { themeOf } from "./theme";

const SCROLLBACK_LINES = 10_000;
/** The server's limit on rows and on columns. */
const LONGEST_AXIS = 1_000;

export class Screen {
  readonly terminal: Terminal;
  private readonly fitter = new FitAddon();
  private readonly dark = matchMedia("(prefers-color-scheme: dark)");

  constructor(private readonly element: HTMLElement) {
    const style = getComputedStyle(element);
    this.terminal = new Terminal({
      // The Unicode addon needs it.
      allowProposedApi: true,
      fontFamily: style.fontFamily,
      fontSize: parseFloat(style.fontSize),
      // Programs choose their colours for a background that they cannot see.
      minimumContrastRatio: 4.5,
      scrollback: SCROLLBACK_LINES,
    });
    this.recolour();
    this.dark.addEventListener("change", this.recolour);
    this.terminal.loadAddon(this.fitter);
    this.terminal.loadAddon(new Unicode11Addon());
    this.terminal.unicode.activeVersion = "11";
    this.terminal.open(element);
  }

  /** The size that fills the element, or the present one while the element is hidden. */
  fittingSize(): TermSize {
    const proposed = this.element.clientHeight > 0 ? this.fitter.proposeDimensions() : undefined;
    const { rows, cols } = proposed ?? this.terminal;
    return { rows: Math.min(rows, LONGEST_AXIS), cols: Math.min(cols, LONGEST_AXIS) };
  }

  dispose(): void {
    this.dark.removeEventListener("change", this.recolour);
    this.terminal.dispose();
  }

  private readonly recolour = (): void => {
    this.terminal.options.theme = themeOf(this.element);
  };
}
