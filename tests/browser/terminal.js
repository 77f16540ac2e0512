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
