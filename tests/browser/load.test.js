// Large and busy. These check what bounds the work; the times that they report are in docs/performance.md.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import path from "node:path";
import { part, startBot, toolCall, toolResult } from "./bot.js";
import { browserTests, until } from "./rig.js";

const test = browserTests();

test("a transcript of 20,000 entries opens at its end, scrolls back in place, and is searched whole", async (rig, t) => {
  await startBot(rig);
  await rig.troupe("run", "--name", "sh");
  const step = (n) => [
    part("assistant", { type: "text", text: `Step **${n}** is done.` }),
    part("assistant", { type: "thinking", thinking: `Next after ${n}` }),
    toolCall(`t${n}`, "Bash", { command: `make ${n}` }),
    toolResult(`t${n}`, n === 7 ? "a needle" : "fine ".repeat(100)),
  ];
  const frames = Array.from({ length: 5_000 }, (_, n) => step(n)).flat();
  await writeFile(
    path.join(rig.home, "long.jsonl"),
    frames.map((frame) => `${JSON.stringify(frame)}\n`).join(""),
  );
  await rig.troupe("ask", "bot", "replay long.jsonl");
  const link = await rig.link();
  const page = await rig.visit(link);
  const opened = await page.waitForFunction(
    () => document.body.textContent.includes("Step 4999") && performance.now(),
  );
  t.diagnostic(`from the page's first byte to the last entry: ${Math.round(await opened.jsonValue())} ms`);

  const log = page.getByRole("log");
  const topStep = () =>
    log.evaluate((element) => {
      const edge = element.getBoundingClientRect().top;
      const said = [...element.querySelectorAll(".said strong")].find(
        (one) => one.getBoundingClientRect().top > edge,
      );
      return Number(said.textContent);
    });
  await log.hover();
  let top = await topStep();
  while (top > 4_850) {
    await page.mouse.wheel(0, -400);
    const next = await until("it has scrolled", async () => (await topStep()) < top && topStep());
    assert.ok(top - next < 10, `it jumped from ${top} to ${next}`);
    top = next;
  }

  const began = performance.now();
  await page.keyboard.press("Control+Shift+F");
  await page.getByRole("textbox", { name: "Find" }).fill("NEEDLE");
  await page.getByText("1 of 1", { exact: true }).waitFor();
  t.diagnostic(`a search of all of it: ${Math.round(performance.now() - began)} ms`);
  const isInView = async (target) => {
    const [inner, outer] = [await target.boundingBox(), await log.boundingBox()];
    return inner.y >= outer.y && inner.y < outer.y + outer.height;
  };
  await until("the match is in view", () => isInView(page.getByText("a needle")));
  assert.ok((await page.locator(".row").count()) <= 150);
  await page.getByRole("button", { name: "Latest" }).click();
  await until("the end is in view", () => isInView(page.getByText("make 4999")));
});

test("with 50 blocks and a flood in the next pane, every key is echoed and memory levels off", async (rig, t) => {
  await rig.troupe("run", "--name", "typed", "--tab", "two", "--", "cat");
  await rig.troupe(
    "run",
    "--name",
    "flood",
    "--tab",
    "two",
    "--",
    "seq",
    "-f",
    "line %.0f of a flood that does not end",
    "1e15",
  );
  for (let n = 0; n < 48; n++) await rig.call("block.open", { meta: { controller: "cmd", cmd: "cat" } });
  const page = await rig.signIn();
  await page.locator("[aria-label=typed] .terminal-view[aria-busy=false]").waitFor();
  const devtools = await page.context().newCDPSession(page);
  let received = 0;
  await page.exposeFunction("report", (bytes) => (received += bytes));
  await page.addInitScript(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (frame) {
      if (typeof frame === "string" && frame.startsWith('{"ack"')) window.report(JSON.parse(frame).ack);
      send.call(this, frame);
    };
  });
  await page.reload();
  const memoryAfter = async (mebibytes) => {
    while (received < mebibytes << 20) {
      const before = received;
      await until("more is drawn", () => received > before);
    }
    await devtools.send("HeapProfiler.collectGarbage");
    const { usedSize, backingStorageSize } = await devtools.send("Runtime.getHeapUsage");
    return Math.round((usedSize + backingStorageSize) / 2 ** 20);
  };
  const early = await memoryAfter(6);

  await page.evaluate(() => {
    const rows = document.querySelector("[aria-label=typed] .xterm-rows");
    window.echoes = [];
    addEventListener("keydown", (event) => (window.pressed = event.timeStamp), true);
    const onChange = () => {
      if (rows.textContent.trim().length > window.echoes.length)
        window.echoes.push(performance.now() - window.pressed);
    };
    new MutationObserver(onChange).observe(rows, { childList: true, subtree: true });
  });
  for (let typed = 1; typed <= 40; typed++) {
    await page.keyboard.press("x");
    await page.waitForFunction((count) => window.echoes.length === count, typed);
  }
  const echoes = (await page.evaluate(() => window.echoes)).sort((a, b) => a - b).map(Math.round);
  const late = await memoryAfter(received / 2 ** 20 + 24);
  t.diagnostic(
    `from a key to its echo: ${echoes[20]} ms, at worst ${echoes[39]}; memory ${early} MiB, then ${late}`,
  );
  assert.ok(late < early + 10, `${early} MiB grew to ${late}`);
});

test("a long list draws its first rows and the shown block, and the rest when asked", async (rig) => {
  await rig.troupe("run", "--", "cat");
  for (let n = 1; n < 160; n++) await rig.call("block.open", { meta: { controller: "cmd", cmd: "cat" } });
  const page = await rig.signIn();
  const names = page.locator(".blocks .name");
  await page.getByRole("button", { name: "New shell" }).click();
  await page.getByRole("button", { name: "Show 10 more" }).waitFor();
  await page.locator(".blocks [aria-current=true]", { hasText: "shell" }).waitFor();
  assert.equal(await names.count(), 151);
  await page.getByRole("button", { name: "Show 10 more" }).click();
  await until("all are listed", async () => (await names.count()) === 161);
});
