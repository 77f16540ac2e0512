// A key or a click that was meant for something else approves nothing and runs nothing.

import assert from "node:assert/strict";
import { messageBox, part, startBot } from "./bot.js";
import { becomes, browserTests, until } from "./rig.js";

const test = browserTests();

test("a click on a card that has just taken another's place answers nothing", async (rig) => {
  const page = await rig.signIn();
  const first = await rig.call("attention.open", { text: "First?", options: ["yes"] });
  const second = await rig.call("attention.open", { text: "Second?", options: ["yes"] });
  await page.getByRole("article").last().getByRole("button", { name: "yes" }).click({ trial: true });
  await page.evaluate(() => {
    const sheet = document.querySelector(".inbox .sheet");
    new MutationObserver(() => sheet.querySelector(".options button")?.click()).observe(sheet, {
      childList: true,
    });
  });
  await rig.call("attention.answer", { key: first.key, answer: "yes" });
  await page.getByText("First?").waitFor({ state: "detached" });
  await page.getByRole("button", { name: "yes" }).click({ trial: true });
  assert.equal((await rig.call("attention.get", { key: second.key })).active, true);
});

test("a digit reads a long call to its end before it answers", async (rig) => {
  const page = await rig.signIn();
  const { key } = await rig.call("attention.open", {
    text: `${"line\n".repeat(150)}The end?`,
    options: ["yes"],
  });
  await page.getByRole("article").waitFor();
  await page.keyboard.press("Control+Shift+A");
  await page.locator(".call:focus [aria-disabled=false]").waitFor();
  await page.keyboard.press("1");
  await until("it scrolls", () => page.locator(".inbox .sheet").evaluate((sheet) => sheet.scrollTop > 0));
  assert.equal((await rig.call("attention.get", { key })).active, true);
  await until("it is answered", async () => {
    await page.keyboard.press("1");
    return !(await rig.call("attention.get", { key })).active;
  });
});

test("the rest of a message to an agent that was closed does not run in a shell", async (rig) => {
  await startBot(rig);
  await rig.troupe("run", "--name", "sh");
  const page = await rig.signIn();
  await messageBox(page).pressSequentially("Please do not ");
  await rig.troupe("close", "bot");
  await page.getByText("bot was closed while you typed.").waitFor();
  await page.locator(".terminal-view[aria-busy=false]").waitFor();
  await page.keyboard.type("touch it\n");
  await page.locator(".terminal-view").click();
  await page.keyboard.type("echo meant\n");
  await rig.troupe("wait", "sh", "--match", "^meant");
  assert.doesNotMatch(await rig.troupe("read", "sh"), /touch/);
});

test("allowing everything is confirmed, a call shows beside the diff, and each window keeps its draft", async (rig) => {
  const bot = await startBot(rig);
  const page = await rig.signIn();
  const policy = async () => (await rig.call("block.get", { blockid: "bot" })).meta["agent:permissions"];
  await page.getByLabel("Permissions").selectOption("Allow all");
  await page.getByRole("button", { name: "Switch" }).waitFor();
  assert.notEqual(await policy(), "allow");
  await page.getByRole("button", { name: "Switch" }).click();
  await becomes(policy, "allow");

  await messageBox(page).fill("a long draft");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await messageBox(other).fill("");
  await page.reload();
  assert.equal(await messageBox(page).inputValue(), "a long draft");

  await bot.emit(part("assistant", { type: "text", text: "a &lt;b&gt; &amp; c" }));
  await page.getByText("a <b> & c").waitFor();
  await page.getByRole("button", { name: "Diff" }).click();
  await bot.call("attention.open", { text: "Commit?" });
  await page.getByText("Commit?").waitFor();
});
