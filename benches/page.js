// Prints how many milliseconds the page takes to list the blocks, or to show the transcript of the one named.

import { chromium } from "playwright-core";

const [link, what] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage();
await page.goto(link);
const listed = await page.waitForFunction(() => document.querySelector(".blocks button") && performance.now());
const open = async (name) => {
  const began = performance.now();
  [...document.querySelectorAll(".blocks .name")].find((one) => one.textContent === name).click();
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector(`[aria-label=${name}] .said`));
  return performance.now() - began;
};
console.log(what === "list" ? await listed.jsonValue() : await page.evaluate(open, what));
await browser.close();
