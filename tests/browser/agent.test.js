import assert from "node:assert/strict";
import { messageBox, startBot } from "./bot.js";
import { becomes, browserTests } from "./rig.js";

const test = browserTests();

async function send(page, text) {
  await messageBox(page).fill(text);
  await page.keyboard.press("Enter");
}

/** Begins a turn that lasts until `bot.endStall`. */
async function beginTurn(page) {
  await send(page, "stall go");
  await page.getByRole("button", { name: "Interrupt" }).waitFor();
}

test("a message and its answer show once, as text, also after a reload", async (rig) => {
  await startBot(rig);
  const page = await rig.signIn();
  const conversation = () => page.locator(".message p, .said").allTextContents();
  await send(page, "<b>hello</b>");
  await becomes(conversation, ["<b>hello</b>", "<b>hello</b>"]);
  await becomes(() => messageBox(page).inputValue(), "");
  await page.reload();
  await becomes(conversation, ["<b>hello</b>", "<b>hello</b>"]);
});

test("an answer shows as it streams, and its entry replaces the stream", async (rig) => {
  const bot = await startBot(rig);
  const page = await rig.signIn();
  await beginTurn(page);
  const said = () => page.locator(".said").allTextContents();
  for (const [text, soFar] of [
    ["do", "do"],
    ["n", "don"],
  ]) {
    await bot.emit({ type: "stream_event", event: { delta: { text } } });
    await becomes(said, [soFar]);
  }
  await bot.endStall();
  await becomes(said, ["done"]);
  await page.getByRole("button", { name: "Interrupt" }).waitFor({ state: "detached" });
});

test("an option button in the conversation answers the agent's question", async (rig) => {
  const bot = await startBot(rig);
  const page = await rig.signIn();
  const { key } = await bot.call("attention.open", { text: "Which branch?", options: ["main", "release"] });
  await page.locator(".pinned-calls").getByRole("button", { name: "release" }).click();
  const { outcome } = await bot.call("attention.get", { key, wait: true });
  assert.deepEqual(outcome, { end: "answered", answer: "release" });
  await page.getByRole("article").waitFor({ state: "detached" });
});

test("a permission is refused with its button, and the transcript says so", async (rig) => {
  const bot = await startBot(rig);
  const page = await rig.signIn();
  await beginTurn(page);
  const request = { subtype: "can_use_tool", tool_name: "Bash", input: { command: "make clean" } };
  await bot.emit({ type: "control_request", request_id: "r", request });
  const card = page.locator(".pinned-calls").getByRole("article", { name: "Permission" });
  await card.getByText("make clean").waitFor();
  await card.getByRole("button", { name: "Deny" }).click();
  await page.getByText("Permission: deny").waitFor();
});
