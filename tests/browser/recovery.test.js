import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { browserTests, UNREACHABLE, until } from "./rig.js";
import { atPrompt, killServer, run, screen, scrollback, sees } from "./terminal.js";

const test = browserTests();

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Leaves a variable in the shell and a mark on the screen. Resolves to the screen. */
async function leaveTraces(page) {
  await run(page, "kept=$((6 * 7)); echo mark-$kept");
  await sees(page, /^mark-42$/);
  await atPrompt(page);
  return screen(page);
}

async function findsTraces(page, earlier) {
  await atPrompt(page);
  await until("the screen is as it was", async () => (await screen(page)) === earlier);
  await run(page, "echo still-$kept");
  await sees(page, /^still-42$/);
  assert.ok((await screen(page)).startsWith(earlier));
}

test("a reload restores the shown block and its screen, and typing goes on", async (rig) => {
  await rig.troupe("run", "--name", "first");
  await rig.troupe("run", "--name", "second");
  const page = await rig.signIn();
  await page.getByRole("button", { name: "second" }).click();
  const earlier = await leaveTraces(page);
  await page.reload();
  await findsTraces(page, earlier);
});

test("after kill -9 of the server the screen is the same, and typing goes on", async (rig) => {
  rig.expectErrors(UNREACHABLE);
  const page = await rig.signIn();
  const earlier = await leaveTraces(page);
  await killServer(rig, page);
  await findsTraces(page, earlier);
  await rig.troupe("run", "--name", "later");
  await page.getByRole("button", { name: "later" }).waitFor();
});

test("a reconnection leaves each line of history in the scrollback once", async (rig) => {
  rig.expectErrors(UNREACHABLE);
  const page = await rig.signIn();
  await run(page, "seq -f line-%.0f 150");
  await sees(page, /^line-150$/);
  await killServer(rig, page);
  await run(page, "echo back-$((6 * 7))");
  await sees(page, /^back-42$/);
  assert.deepEqual(
    (await scrollback(page)).filter((row) => row.startsWith("line-")),
    Array.from({ length: 150 }, (_, at) => `line-${at + 1}`),
  );
});

test("a stopped server shows as reconnecting, and the page heals when it is back", async (rig) => {
  rig.expectErrors(UNREACHABLE);
  // Any other troupe on this machine would take the default port while this one is stopped.
  await rig.configure(`[server]\nlisten = "127.0.0.1:${await freePort()}"\n`);
  const page = await rig.signIn();
  await leaveTraces(page);
  await rig.troupe("server", "stop");
  const banner = page.getByRole("status").getByText("Reconnecting");
  await banner.waitFor();
  await rig.troupe("run", "--name", "later");
  await page.getByRole("button", { name: "later" }).waitFor();
  await banner.waitFor({ state: "detached" });
  await run(page, "echo $((6 * 9))");
  await sees(page, /^54$/);
});
