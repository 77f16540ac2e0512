// An xterm.js terminal in an element: its font, its colours, and the size that would fill the element.
//
// It uses the DOM renderer. Browsers allow a page about 16 WebGL contexts and blank the oldest.

import { FitAddon } from "@xterm/addon-fit";
import { SearchAddon } from "@xterm/addon-search";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import type { TermSize } from "../protocol";
import { webAddress } from "../views/untrusted";
import { handleKey } from "./keys";
import { themeOf } from "./theme";

const SCROLLBACK_LINES = 10_000;
/** The server's limit on rows and on columns. */
const LONGEST_AXIS = 1_000;

const CELL_WIDTH_EM = 0.62;
const SMALLEST_TEXT_PX = 9;
/** An agent draws this many rows below its cursor. */
const CONTEXT_ROWS = 5;

export class Screen {
  readonly terminal: Terminal;
  private readonly fitter = new FitAddon();
  readonly finder = new SearchAddon();
  private readonly fontSize: number;

  constructor(private readonly element: HTMLElement) {
    const style = getComputedStyle(element);
    this.fontSize = parseFloat(style.fontSize);
    this.terminal = new Terminal({
      // The Unicode addon needs it.
      allowProposedApi: true,
      fontFamily: style.fontFamily,
      fontSize: this.fontSize,
      linkHandler: { activate: openLink },
      // Programs choose their colours for a background that they cannot see.
      minimumContrastRatio: 4.5,
      scrollback: SCROLLBACK_LINES,
    });
    this.recolour();
    this.terminal.attachCustomKeyEventHandler((event) => handleKey(this.terminal, event));
    this.terminal.loadAddon(this.finder);
    this.terminal.loadAddon(new WebLinksAddon(openLink));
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

  /** Puts the text back to its usual size, and returns the size that then fills the element. */
  legibleSize(): TermSize {
    this.terminal.options.fontSize = this.fontSize;
    return this.fittingSize();
  }

  dispose(): void {
    this.terminal.dispose();
  }

  recolour(): void {
    this.terminal.options.theme = themeOf(this.element);
  }

  /** Scrolls a terminal that is taller than its element to where things happen. */
  followCursor(): void {
    const { element, terminal } = this;
    const bottom = ((terminal.buffer.active.cursorY + CONTEXT_ROWS) / terminal.rows) * element.scrollHeight;
    element.scrollTop = bottom - element.clientHeight;
  }

  /** For a client that leaves the size alone: shrinks the text until a row fits, or it is barely legible. */
  fitText(): void {
    const fitting = this.element.clientWidth / this.terminal.cols / CELL_WIDTH_EM;
    this.terminal.options.fontSize = Math.max(
      SMALLEST_TEXT_PX,
      Math.min(this.fontSize, Math.floor(fitting * 2) / 2),
    );
  }
}

/** Needs Ctrl, ⌘ or a touch screen: a plain click selects text, and a link's words need not be its address. */
function openLink(event: MouseEvent, text: string): void {
  const address = webAddress(text);
  const isMeant = event.ctrlKey || event.metaKey || matchMedia("(pointer: coarse)").matches;
  if (address && isMeant) window.open(address, "_blank", "noopener,noreferrer");
}
