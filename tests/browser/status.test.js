import assert from "node:assert/strict";
import { becomes, browserTests, until } from "./rig.js";
import { run, sees } from "./terminal.js";

const test = browserTests();

/** Headless Chromium never hides a page, so this tells the page that it has. */
const setVisibility = (page, value) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "visibilityState", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);

test("a block that has not started offers Start, and then takes keys", async (rig) => {
  await rig.troupe("run", "--meta", "cmd:runonstart=false");
  const page = await rig.signIn();
  await page.getByText("This block has not started").waitFor();
  const start = page.getByRole("button", { name: "Start", exact: true });
  await start.click();
  await start.waitFor({ state: "detached" });
  await run(page, "echo $((6 * 7))");
  await sees(page, /^42$/);
});

test("a program that a signal ended shows the signal", async (rig) => {
  await rig.troupe("run", "--", "sh", "-c", "kill -KILL $$");
  const page = await rig.signIn();
  await page.getByRole("main").getByText("SIGKILL", { exact: true }).waitFor();
});

test("a block that the watchdog stopped says why", async (rig) => {
  await rig.troupe("run", "--meta", "term:agentmaxruntimehours=0.0001", "--", "cat");
  const page = await rig.signIn();
  await page.locator(".reason").getByText("limit of 0.0001 hours").waitFor();
});

test("the header follows the CPU and memory of the shown block alone", async (rig) => {
  await rig.troupe("run", "--name", "busy");
  await rig.troupe("run", "--name", "quiet", "--", "cat");
  const page = await rig.signIn();
  const usage = (what, holds) =>
    until(what, async () => {
      const [, cpu, mib] = (await page.locator(".usage").textContent()).match(/^(\d+)% CPU · (\d+) MiB$/);
      return holds(Number(cpu), Number(mib));
    });
  await usage("it is small", (_, mib) => mib < 30);
  await run(page, String.raw`held=$(head -c 40000000 /dev/zero | tr '\0' x); while :; do :; done`);
  await usage("it is busy and large", (cpu, mib) => cpu > 5 && mib > 38);
  await page.getByRole("button", { name: "quiet" }).click();
  await usage("it is the quiet one's", (cpu, mib) => cpu === 0 && mib < 30);
  await rig.troupe("interrupt", "quiet");
  await page.locator(".usage").waitFor({ state: "detached" });
});

test("usage is subscribed to only while the page is visible", async (rig) => {
  const page = await rig.signIn();
  await page.locator(".usage").waitFor();
  const requests = [];
  page.on("websocket", (socket) =>
    socket.on("framesent", ({ payload }) => {
      if (payload.includes("blockstats")) requests.push(JSON.parse(payload).method);
    }),
  );
  await page.reload();
  await page.locator(".usage").waitFor();
  assert.deepEqual(requests, ["eventsub"]);
  await setVisibility(page, "hidden");
  await becomes(() => requests, ["eventsub", "eventunsub"]);
  await setVisibility(page, "visible");
  await becomes(() => requests, ["eventsub", "eventunsub", "eventsub"]);
});
