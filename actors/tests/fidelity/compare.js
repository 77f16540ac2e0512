// Reads cases from main.rs on stdin. For each cut, a client gets the snapshot and must equal one that
// read the log up to there; then it gets the rest and must equal one that read the program's own stream.

import { text } from "node:stream/consumers";
import unicode from "@xterm/addon-unicode11";
import headless from "@xterm/headless";

// A snapshot has 1,000 lines of history, so at least this many rows.
const HISTORY_ROWS = 1000;
const MOST_REPORTED = 5;
// Every other client starts in this state, which ends in the middle of a sequence.
const MESS =
  "old\r\n\x1b[2;3r\x1b[>3u\x1b[3g\x1b[41m\x1b(0\x1b7\x1b[?1049h\x1b[>1u\x1b[3;5rmess" +
  "\x1b[?1;6;45;1003;1006;1004;2004h" +
  "\x1b[?7;25l\x1b[4;20h\x1b=\x1b[4 q\x1b[>4;1m\x1b)0\x0e\x1b]2;old\x07\x1b]8;;http://example.com\x07\x1b]0;half";

class Client {
  answers = "";
  title = "";
  // xterm.js has neither of these, so the client keeps them as kitty and xterm specify.
  keyboard = { normal: [0], alternate: [0] };
  modifyOtherKeys = 0;

  constructor(size) {
    const windowOptions = { pushTitle: true, popTitle: true, getWinSizeChars: true };
    const options = { windowOptions, scrollback: 5000, allowProposedApi: true, logLevel: "off" };
    const term = new headless.Terminal({ ...size, ...options });
    this.term = term;
    term.loadAddon(new unicode.Unicode11Addon());
    term.unicode.activeVersion = "11";
    term.onData((data) => (this.answers += data));
    term.onTitleChange((title) => (this.title = title));
    term.buffer.onBufferChange(() => (this.keyboard.alternate = [0]));
    const on = (prefix, final, handle) =>
      term.parser.registerCsiHandler({ prefix, final }, (params) => {
        handle(params, this.keyboard[term.buffer.active.type]);
        return true;
      });
    on(">", "u", ([flags], stack) => stack.push(flags));
    on("<", "u", ([count], stack) => {
      stack.splice(-(count || 1));
      if (stack.length === 0) stack.push(0);
    });
    on("=", "u", ([flags, how], stack) => stack.push(how === 2 ? stack.pop() | flags : (stack.pop(), flags)));
    on(">", "m", ([, level]) => (this.modifyOtherKeys = level ?? 0));
    on("?", "u", () => (this.answers += "keyboard flags"));
    for (const code of [4, 10, 11, 12, 52, 7501]) {
      term.parser.registerOscHandler(code, (data) => {
        if (data.endsWith("?")) this.answers += `OSC ${code}`;
        return false;
      });
    }
  }

  write(bytes) {
    return new Promise((resolve) => this.term.write(bytes, resolve));
  }

  look(cell) {
    const styles = ["Bold", "Dim", "Italic", "Blink", "Inverse", "Invisible", "Strikethrough"];
    const link = cell.hasExtendedAttrs() && this.term._core._oscLinkService.getLinkData(cell.extended.urlId)?.uri;
    const colour = (isDefault, mode, value) => (isDefault ? "" : `${mode >> 24}:${value}`);
    return [
      colour(cell.isFgDefault(), cell.getFgColorMode(), cell.getFgColor()),
      colour(cell.isBgDefault(), cell.getBgColorMode(), cell.getBgColor()),
      styles.filter((style) => cell[`is${style}`]()).join(""),
      link || (cell.isUnderline() ? `underline ${cell.getUnderlineStyle()}` : ""),
    ].join("/");
  }

  // A cell that was never written looks like a space, and counts as one. History does not keep the
  // colours of a last column that was left empty for want of room for a wide character.
  row(line, inHistory) {
    let [row, look] = ["", "///"];
    for (let x = 0; x < line.length; x++) {
      const cell = line.getCell(x);
      if (cell.getWidth() === 0) continue;
      const mayBePadding = inHistory && x === line.length - 1 && !cell.getChars().trim();
      if (!mayBePadding && this.look(cell) !== look) row += `{${(look = this.look(cell))}}`;
      row += cell.getChars() || " ";
    }
    return row;
  }

  // The public API does not show margins, tab stops, the pen or the mouse encoding.
  state() {
    const { _core: core, buffer, modes } = this.term;
    const { scrollTop, scrollBottom, tabs } = core.buffer;
    const state = {
      screen: buffer.active.type,
      cursor: [buffer.active.cursorY, buffer.active.cursorX],
      hidden: core.coreService.isCursorHidden,
      style: [core.coreService.decPrivateModes.cursorStyle, core.coreService.decPrivateModes.cursorBlink],
      modes,
      mouseEncoding: core.coreMouseService.activeEncoding,
      margins: [scrollTop, scrollBottom],
      tabs: Object.keys(tabs).filter((x) => x > 0 && x < this.term.cols),
      pen: this.look(core._inputHandler.getAttrData()),
      title: this.title,
      keyboard: this.keyboard,
      modifyOtherKeys: this.modifyOtherKeys,
    };
    for (const screen of new Set([buffer.normal, buffer.active])) {
      for (let y = Math.max(0, screen.baseY - HISTORY_ROWS); y < screen.length; y++) {
        const line = screen.getLine(y);
        const name = `${screen.type} row ${y - screen.baseY}`;
        state[name] = this.row(line, y < screen.baseY);
        if (line.isWrapped && y > 0) state[`${name} is joined`] = true;
      }
    }
    return state;
  }
}

function difference(expected, actual, edited) {
  const show = (state, key) => JSON.stringify(state[key]);
  const counts = (key) => !edited || !key.endsWith("joined") || key in actual;
  const keys = Object.keys({ ...expected, ...actual }).filter(counts);
  const key = keys.find((key) => show(expected, key) !== show(actual, key));
  return key && `${key}\n  expected ${show(expected, key)}\n  actual   ${show(actual, key)}`;
}

async function check({ size, stream, log, cuts, edited }) {
  const bytes = (base64) => Buffer.from(base64, "base64");
  const [direct, stayed] = [new Client(size), new Client(size)];
  await direct.write(bytes(stream));
  const atEnd = direct.state();
  let played = 0;
  for (const [index, { at, snapshot }] of cuts.entries()) {
    await stayed.write(bytes(log).subarray(played, at));
    played = at;
    const joined = new Client(size);
    if (index % 2 === 1) await joined.write(MESS);
    await joined.write(bytes(snapshot));
    const before = JSON.stringify(bytes(log).subarray(Math.max(0, at - 60), at).toString());
    const now = difference(stayed.state(), joined.state(), edited);
    if (now) return `on attaching at ${at}, after ${before}: ${now}`;
    await joined.write(bytes(log).subarray(at));
    const later = difference(atEnd, joined.state(), edited);
    if (later) return `at the end, attached at ${at}, after ${before}: ${later}`;
    if (stayed.answers || joined.answers) return `a client answered ${JSON.stringify(stayed.answers + joined.answers)}`;
  }
}

const cases = JSON.parse(await text(process.stdin));
const failures = [];
for (const each of cases) {
  const failure = await check(each);
  if (failure) failures.push(`${each.name}: ${failure}`);
}
if (failures.length > 0) {
  console.log(`${failures.length} of ${cases.length} streams differ\n${failures.slice(0, MOST_REPORTED).join("\n")}`);
  process.exitCode = 1;
} else {
  console.log(`${cases.flatMap((each) => each.cuts).length} cuts match`);
}
