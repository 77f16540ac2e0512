import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { createServer } from "node:tls";
import { startBot } from "./bot.js";
import { browserTests, PHONE, UNAUTHORIZED, UNREACHABLE } from "./rig.js";
import { atPrompt, run, sees } from "./terminal.js";

const test = browserTests();

test("a read-only device sees everything, changes nothing, and is signed out at once when revoked", async (rig) => {
  rig.expectErrors(UNAUTHORIZED, UNREACHABLE);
  await startBot(rig);
  await rig.troupe("run", "--name", "sh", "--", "sh", "-c", "echo shown; cat");
  const { key } = await rig.call("attention.open", { text: "Go on?", options: ["Yes"] });
  const page = await rig.signIn();
  await page.getByRole("button", { name: "Devices" }).click();
  await page.getByLabel("Read-only").check();
  await page.getByRole("button", { name: "Make a link" }).click();
  await page.getByRole("img", { name: /QR code/ }).waitFor();
  const guest = await rig.visit(await page.locator(".pairing code").textContent());
  await guest.getByText("Go on?").waitFor();
  await guest.getByText("No messages yet").waitFor();
  assert.equal(await guest.locator("textarea, .call button").count(), 0);
  await guest.getByRole("button", { name: /^sh / }).click();
  await sees(guest, /^shown$/);

  const token = await guest.evaluate(() => localStorage.getItem("troupe.token"));
  for (const [method, params] of [
    ["attention.answer", { key, answer: "Yes" }],
    ["controllerinput", { blockid: "sh", text: "x" }],
    ["admin.signin", {}],
  ]) {
    assert.match((await rig.call(method, params, token)).error.message, /read-only/);
  }
  const refusal = await guest.evaluate(
    (token) =>
      new Promise((resolve) => {
        const socket = new WebSocket("/api/v1/blocks/sh/attach", ["troupe", `troupe.token.${token}`]);
        socket.onopen = () => socket.send(new Uint8Array([120]));
        socket.onmessage = ({ data }) => String(data).includes("error") && resolve(data);
      }),
    token,
  );
  assert.match(refusal, /read-only/);

  await page
    .getByRole("listitem")
    .filter({ hasText: "read-only" })
    .getByRole("button", { name: "Sign out" })
    .click();
  await guest.getByRole("heading", { name: "You are signed out" }).waitFor();
  assert.equal(JSON.parse(await rig.troupe("browsers", "--json")).length, 1);
});

test("a phone that the CLI pairs works through a TLS proxy, and finds a connection that has gone silent", async (rig, t) => {
  rig.expectErrors(UNREACHABLE);
  await rig.configure('[server]\nallowed_hosts = ["box.localhost"]\n');
  await rig.troupe("run");
  const make =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=box.localhost -keyout - -out -";
  const pem = execFileSync("openssl", make.split(" "), { stdio: ["ignore", "pipe", "ignore"] });
  const [{ port }, links] = [new URL((await rig.server()).url), []];
  const proxy = createServer({ key: pem, cert: pem }, (outer) => {
    const inner = connect(port, "127.0.0.1");
    outer.pipe(inner).pipe(outer);
    links.push(...[outer, inner].map((socket) => socket.on("error", () => {})));
  }).listen(0, "127.0.0.1");
  t.after(() => proxy.close() && links.forEach((socket) => socket.destroy()));
  await once(proxy, "listening");
  const link = await rig.troupe("pair", "--url", `https://box.localhost:${proxy.address().port}/`);
  const page = await rig.visit(link, PHONE, { ignoreHTTPSErrors: true });
  await atPrompt(page);
  await page.locator(".xterm-screen").click({ position: { x: 20, y: 20 } });
  await run(page, "echo $((6 * 7))");
  await sees(page, /^42$/);

  for (const socket of links) socket.unpipe().pause();
  await rig.troupe("type", (await rig.blocks())[0].blockid, "echo $((6 * 9))", "--enter");
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await sees(page, /^54$/);
});
