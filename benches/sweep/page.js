// Uses the page that a sign-in link leads to, and prints each step's name and milliseconds as JSON.

import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage();
await page.goto(process.argv[2]);
const listed = await page.waitForFunction(
  () => document.querySelector(".blocks button") && performance.now(),
);

async function steps() {
  const times = [];
  const find = (selector, text = "") =>
    [...document.querySelectorAll(selector)].find((one) => one.textContent.includes(text));
  const until = async (isDone) => {
    const deadline = performance.now() + 30_000;
    do await new Promise(requestAnimationFrame);
    while (!isDone() && performance.now() < deadline);
    if (!isDone()) throw new Error(`no ${isDone} in: ${find("main").innerText}`);
  };
  const time = async (name, act, isDone) => {
    await new Promise((settled) => setTimeout(settled, 300));
    const began = performance.now();
    await act();
    await until(isDone);
    times.push([name, performance.now() - began]);
  };
  const show = (name) => () =>
    [...document.querySelectorAll(".blocks .name")].find((one) => one.textContent === name).click();
  const click = (selector, text) => () => find(selector, text).click();
  const press = (key) => () =>
    dispatchEvent(new KeyboardEvent("keydown", { key, ctrlKey: true, shiftKey: true }));
  const write = async (field, text) => {
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise(requestAnimationFrame);
  };

  await time("Show a transcript's end", show("long"), () => find("[aria-label=long] .said"));
  await time("Show a terminal", show("term"), () => find(".xterm-rows", "ready"));
  show("coder")();
  await until(() => find("[aria-label=coder] textarea"));
  const word = `word${Date.now()}`;
  await write(find("[aria-label=coder] textarea"), word);
  await time("Send a message, and see it", click(".composer button", "Send"), () =>
    find(".message:not(.waiting)", word),
  );
  await time("Show a diff", click(".pane button", "Diff"), () => find(".changes", "changed"));
  await time("List the messages", click("footer button", "Messages"), () => find(".page td"));
  await time(
    "Show the system",
    click("footer button", "System"),
    () => find(".page td") && find(".plots li"),
  );
  await time("Open a shell", click(".sidebar button", "New shell"), () =>
    /[$#] /.test(find(".xterm-rows")?.textContent.replaceAll("\u00a0", " ")),
  );
  await time("Open the palette", press("K"), () => find("#commands li"));
  return times;
}

const first = ["From its first byte to its list of blocks", await listed.jsonValue()];
console.log(JSON.stringify([first, ...(await page.evaluate(steps))]));
await browser.close();
