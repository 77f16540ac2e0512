import assert from "node:assert/strict";
import { startBot } from "./bot.js";
import { browserTests, until } from "./rig.js";
import { atPrompt, run, screen, sees } from "./terminal.js";

const test = browserTests();

const shellButton = (page) => page.getByRole("button", { name: "Shell", exact: true });
const drawer = (page) => page.getByRole("region", { name: "bot-shell" });
const notice = (page) => page.getByRole("status").getByText("An agent is typing");

async function withDrawer(rig) {
  const bot = await startBot(rig, "--meta", "agent:permissions=allow");
  const page = await rig.signIn();
  await shellButton(page).click();
  await atPrompt(page);
  return { bot, page };
}

/** The agent keeps typing while `body` runs, so that a slow machine cannot outlast the lease. */
async function whileTyping(bot, body) {
  let done = false;
  const typing = until("the person is done", async () => (await bot.type(" \x7f")) && done);
  try {
    await body();
  } finally {
    done = true;
    await typing;
  }
}

test("Shell opens a focused terminal below the conversation, which outlives hiding and a reload", async (rig) => {
  const { page } = await withDrawer(rig);
  await run(page, "kept=$((6 * 7)); echo set");
  await sees(page, /^set$/);
  const [above, below] = [await page.getByRole("log").boundingBox(), await drawer(page).boundingBox()];
  assert.ok(below.y >= above.y + above.height);

  await shellButton(page).click();
  await drawer(page).waitFor({ state: "detached" });
  await shellButton(page).click();
  await run(page, "echo still-$kept");
  await sees(page, /^still-42$/);
  await page.reload();
  await sees(page, /^still-42$/);
  assert.equal((await rig.blocks()).length, 2);
});

test("leaving the drawer's shell gives the keys to the message box, and Shell opens another", async (rig) => {
  const { page } = await withDrawer(rig);
  await run(page, "exit");
  await page.locator(".composer textarea:focus").waitFor();
  assert.equal(await drawer(page).count(), 0);
  await shellButton(page).click();
  await run(page, "echo $((6 * 7))");
  await sees(page, /^42$/);
});

test("keys are refused while the agent types, and work again once its lease runs out", async (rig) => {
  const { bot, page } = await withDrawer(rig);
  await whileTyping(bot, async () => {
    await notice(page).waitFor();
    await page.keyboard.type("Q");
    await page.getByText("Your keys were not sent").waitFor();
  });
  await notice(page).waitFor({ state: "detached" });
  await run(page, "echo free-$((6 * 7))");
  await sees(page, /^free-42$/);
  assert.doesNotMatch(await screen(page), /Q/);
  assert.equal(await page.getByRole("alert").count(), 0);
});

for (const [how, breakIn] of [
  ["Take over", (page) => page.getByRole("button", { name: "Take over" }).click()],
  ["Ctrl-C", (page) => page.keyboard.press("Control+c")],
]) {
  test(`${how} breaks the lease of an agent that keeps typing`, async (rig) => {
    const { bot, page } = await withDrawer(rig);
    await whileTyping(bot, async () => {
      await notice(page).waitFor();
      await breakIn(page);
      await notice(page).waitFor({ state: "detached" });
      await run(page, "echo mine-$((6 * 7))");
      await sees(page, /^mine-42$/);
    });
  });
}

test("a page that attaches during a lease shows it, and blames no keys", async (rig) => {
  const { bot, page } = await withDrawer(rig);
  await whileTyping(bot, async () => {
    await notice(page).waitFor();
    await page.getByRole("navigation").getByRole("button", { name: "bot-shell" }).click();
    await page.getByRole("heading", { name: "bot-shell", level: 2 }).waitFor();
    await notice(page).waitFor();
    await page.setViewportSize({ width: 1000, height: 600 });
    await bot.type("echo agent-$((6 * 7))\r");
    await sees(page, /^agent-42$/);
    assert.equal(await page.getByText("Your keys were not sent").count(), 0);
  });
});
