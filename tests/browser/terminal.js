// Uses the page's terminal as a person does: by the keyboard, and by what is drawn.

import { until } from "./rig.js";

/** The rows that are drawn, less the blank ones at the end. */
export async function screen(page) {
  const rows = await page.locator(".xterm-rows > div").allTextContents();
  return rows
    .map((row) => row.replaceAll("\u00a0", " ").trimEnd())
    .join("\n")
    .trimEnd();
}

/** Resolves to the match of `pattern`, whose `^` and `$` are the ends of a row. */
export async function sees(page, pattern) {
  const inRows = new RegExp(pattern, "m");
  try {
    return await until(`the terminal shows ${pattern}`, async () => (await screen(page)).match(inRows));
  } catch (error) {
    throw new Error(`${error.message}; it shows:\n${await screen(page)}`, { cause: error });
  }
}

/** Waits until the terminal is attached and its last row is an empty prompt. */
export async function atPrompt(page) {
  await page.locator(".terminal-view[aria-busy=false]").waitFor();
  await sees(page, /[$#](?![\s\S])/);
}

/** Types into whatever has the focus, with no click first. */
export async function run(page, command) {
  await atPrompt(page);
  await page.keyboard.type(`${command}\n`);
}

/** Kills the server, and waits until the terminal tries to attach again. */
export async function killServer(rig, page) {
  const reattaching = page.waitForEvent("websocket", (socket) => socket.url().includes("/attach"));
  process.kill((await rig.server()).pid, "SIGKILL");
  await reattaching;
}

/** Every row from the top of the scrollback, read by paging up. No two rows of one screen may be alike. */
export async function scrollback(page) {
  let shown = (await screen(page)).split("\n");
  const rows = [...shown];
  const slider = page.locator(".xterm .scrollbar.vertical .slider");
  while ((await slider.evaluate(({ offsetTop }) => offsetTop)) > 0) {
    const [top] = shown;
    await page.keyboard.press("Shift+PageUp");
    await until("it has scrolled", async () => (shown = (await screen(page)).split("\n"))[0] !== top);
    rows.unshift(...shown.slice(0, shown.lastIndexOf(top)));
  }
  return rows;
}
