import assert from "node:assert/strict";
import { startBot } from "./bot.js";
import { becomes, browserTests } from "./rig.js";

const test = browserTests();

test("messages show live with their state and hold, are cancelled, and are in the audit log", async (rig) => {
  const bot = await startBot(rig);
  await rig.troupe("agent", "stand-in", "--name", "peer");
  const page = await rig.signIn();
  await page.getByRole("button", { name: "Messages" }).click();
  const row = (name) => page.getByRole("row", { name });
  await bot.call("agent.send", { address: "agent:peer", message: "hello" });
  await row(/bot peer hello answered/).waitFor();
  await rig.call("agent.send", { address: "agent:peer", message: "stall never", own_turn: true });
  await bot.call("agent.send", { address: "agent:peer", message: "later" });
  await row(/later held.*answering another message/)
    .getByRole("button", { name: "Cancel" })
    .click();
  await row(/later cancelled/).waitFor();
  await page.reload();
  await row(/bot peer hello answered/).waitFor();
  await page.getByRole("button", { name: "Audit log" }).click();
  await row(/bot peer delivery.*host-verified.*cancelled/).waitFor();
});

test("the actor tree shows a panic and restarts an actor, and each block has its plots", async (rig) => {
  await rig.troupe("run", "--name", "busy", "--", "sh", "-c", "while :; do sleep 0.01; echo; done");
  const page = await rig.signIn();
  await page.getByRole("button", { name: "System" }).click();
  const cells = () => page.getByRole("row", { name: "block:busy" }).getByRole("cell").allTextContents();
  const restarts = async () => (await cells()).slice(3, 5);
  await becomes(restarts, ["0", ""]);
  await rig.call("admin.crash", { address: "block:busy" });
  await becomes(restarts, ["1", "crash drill"]);
  await page.getByRole("row", { name: "block:busy" }).getByRole("button", { name: "Restart" }).click();
  await becomes(async () => (await restarts())[0], "2");
  const plot = page.locator(".plots li", { hasText: "busy" });
  await becomes(
    async () => (await plot.locator("polyline").first().getAttribute("points")).split(" ").length > 2,
    true,
  );
  assert.match(await plot.textContent(), /\d+% CPU\d+ MiB/);
});
