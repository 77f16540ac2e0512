import assert from "node:assert/strict";
import { messageBox, part, startBot, toolCall, toolResult } from "./bot.js";
import { becomes, browserTests, UNREACHABLE, until } from "./rig.js";
import { command } from "./scene.js";

const test = browserTests();

test("Markdown, thinking, tools, diffs, plans and errors are drawn", async (rig) => {
  const bot = await startBot(rig);
  await rig.troupe("send", "bot", "stall go");
  for (const frame of [
    part("assistant", { type: "thinking", thinking: "Hm." }),
    toolCall("a", "Bash", { command: "make test" }),
    toolResult("a", "43 passed"),
    toolCall("b", "Edit", { file_path: "a.txt", old_string: "same\nold\n", new_string: "same\nnew\n" }),
    toolCall("c", "TodoWrite", { todos: [{ content: "Ship", status: "pending" }] }),
    toolCall("d", "TodoWrite", { todos: [{ content: "Ship", status: "completed" }] }),
    { type: "stream_event", event: { delta: { text: "# Title\n- a & `b<c>`\n```\nhalf" } } },
  ]) {
    await bot.emit(frame);
  }
  const page = await rig.signIn();
  const texts = (selector) => () => page.locator(selector).allTextContents();
  await becomes(texts(".streaming :is(h3, li, pre)"), ["Title", "a & b<c>", "half"]);
  await becomes(texts(".diff :is(.added, .removed)"), ["- old\n", "+ new\n"]);
  await becomes(texts(".plan li.done"), ["Ship"]);
  assert.equal(await page.locator(".plan, .thinking:not([open])").count(), 2);
  await page.getByText("make test").click();
  await page.getByText("43 passed").waitFor();
  await bot.endStall();
  await rig.troupe("wait", "bot", "--until", "idle");
  await rig.troupe("send", "bot", "die");
  await page.getByText(/The turn failed: .*out of memory/).waitFor();
});

test("markup in a transcript, a message, a title and a directory is shown, and nothing is run or fetched", async (rig) => {
  const markup = `<img src=x onerror="window.ran=1"><b>bold</b>`;
  const bot = await startBot(rig, "--model", markup);
  await rig.troupe(
    "run",
    "--name",
    "sh",
    "--",
    "sh",
    "-c",
    `mkdir '<b>'; cd '<b>'; printf '\\033]0;%s\\007' "$0"; cat`,
    markup,
  );
  const page = await rig.signIn();
  await rig.troupe(
    "ask",
    "bot",
    `${markup}\n\n[click](javascript:window.ran=1) ![pixel](http://127.0.0.1:9/p.png)`,
    "--from",
    "script",
  );
  await rig.troupe("send", "bot", "stall go");
  await bot.emit(toolCall("a", markup, { command: markup }));
  await page
    .locator(".message.foreign", { hasText: "From script (self-declared)" })
    .getByText(markup)
    .waitFor();
  await page.locator(".said").getByText(markup).waitFor();
  await page.locator(".fold strong").getByText(markup).waitFor();
  await page.getByRole("navigation").getByText("~/<b>").waitFor();
  const links = await page.locator(".said a").evaluateAll((all) => all.map(({ href }) => href));
  assert.deepEqual(links, ["http://127.0.0.1:9/p.png"]);
  for (const [words, landmark] of [
    ["sh", ".xterm"],
    ["Messages and", "td.what"],
  ]) {
    assert.equal(await page.locator("main img, b").count(), 0);
    await command(page, words);
    await page.locator(landmark).first().waitFor();
  }
  assert.deepEqual([await page.locator("main img, b").count(), await page.title()], [0, "troupe"]);
  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.match((await rig.call("block.update", { blockid: "bot", name: markup })).error.message, /letters/);
});

test("a queued message says why it waits, can be cancelled, and turns into a sent one", async (rig) => {
  const bot = await startBot(rig);
  const page = await rig.signIn();
  await rig.call("agent.send", { address: "agent:bot", message: "stall go", own_turn: true });
  for (const text of ["unwanted", "wanted"]) {
    await messageBox(page).fill(text);
    await page.keyboard.press("Enter");
    await becomes(() => messageBox(page).inputValue(), "");
  }
  await page
    .locator(".message.waiting", { hasText: "answering another message" })
    .first()
    .getByText("Cancel")
    .click();
  await page.reload();
  await becomes(() => page.locator(".message.waiting p").allTextContents(), ["wanted"]);
  await bot.endStall();
  await becomes(() => page.locator(".message:not(.waiting) p").allTextContents(), ["stall go", "wanted"]);
  assert.equal(await page.locator(".message.waiting").count(), 0);
});

test("the model and the permissions are changed beside the box", async (rig) => {
  await startBot(rig);
  const page = await rig.signIn();
  await page.getByLabel("Permissions").selectOption("Deny all");
  await page.getByRole("button", { name: "Default model" }).click();
  await page.keyboard.type("small\n");
  await page.getByRole("main").getByRole("button", { name: "small" }).waitFor();
  const { meta } = (await rig.blocks())[0];
  assert.deepEqual([meta["agent:permissions"], meta["agent:model"]], ["deny", "small"]);
});

test("a pasted image is kept with the draft, which outlives a lost connection and a new tab", async (rig) => {
  rig.expectErrors(UNREACHABLE);
  await startBot(rig);
  const page = await rig.signIn();
  await messageBox(page).fill("look");
  // Noise, so that it is too large to send as it is.
  await messageBox(page).evaluate(async (element) => {
    const canvas = new OffscreenCanvas(2_400, 600);
    const noise = new ImageData(
      Uint8ClampedArray.from({ length: 2_400 * 600 * 4 }, () => Math.random() * 256),
      2_400,
    );
    canvas.getContext("2d").putImageData(noise, 0, 0);
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], "shot.png", { type: "image/png" }));
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await page.locator(".composer img").waitFor();
  process.kill((await rig.server()).pid, "SIGKILL");
  const again = await page.context().newPage();
  await again.goto(page.url());
  await again.locator(".composer img").waitFor();
  assert.equal(await messageBox(again).inputValue(), "look");
  await messageBox(again).press("Enter");
  const picture = again.locator(".message img");
  await until(
    "it is drawn",
    async () => (await picture.evaluate(({ naturalWidth }) => naturalWidth)) === 2_000,
  );
  await again.locator(".said", { hasText: "look" }).waitFor();
});
