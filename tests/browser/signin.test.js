import assert from "node:assert/strict";
import { browserTests, UNAUTHORIZED, UNREACHABLE } from "./rig.js";
import { atPrompt, run, sees } from "./terminal.js";

const test = browserTests();

const signedOut = (page) => page.getByRole("heading", { name: "You are signed out" }).waitFor();

test("bare troupe gives a signed-in page with a working shell", async (rig) => {
  const page = await rig.signIn();
  await run(page, "echo $((6 * 7))");
  await sees(page, /^42$/);
  assert.equal((await rig.blocks()).length, 1);
  assert.equal(new URL(page.url()).hash, "");
  assert.deepEqual(await page.context().cookies(), []);
});

test("a code works once", async (rig) => {
  rig.expectErrors(UNAUTHORIZED);
  const link = await rig.link();
  await atPrompt(await rig.visit(link));
  const second = await rig.visit(link);
  await signedOut(second);
  assert.match(await second.getByRole("alert").textContent(), /used already/);
});

test("a used code leaves a signed-in browser signed in", async (rig) => {
  rig.expectErrors(UNAUTHORIZED);
  const link = await rig.link();
  const page = await rig.visit(link);
  await atPrompt(page);
  await page.goto("about:blank");
  await page.goto(link);
  await run(page, "echo $((6 * 7))");
  await sees(page, /^42$/);
  assert.equal((await rig.blocks()).length, 1);
});

test("a signed-out page says to run troupe, and takes a link pasted over its address", async (rig) => {
  const link = await rig.link();
  const page = await rig.visit(new URL(link).origin);
  await signedOut(page);
  assert.equal(await page.locator("pre").textContent(), "troupe");
  await page.goto(link);
  await atPrompt(page);
});

test("a token that the server does not know signs the page out", async (rig) => {
  rig.expectErrors(UNAUTHORIZED, UNREACHABLE);
  const page = await rig.visit(new URL(await rig.link()).origin);
  await page.evaluate(() => localStorage.setItem("troupe.token", "stale"));
  await page.reload();
  await signedOut(page);
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});

test("the page needs no token, cannot be framed, and is revalidated on every load", async (rig) => {
  const { origin } = new URL(await rig.link());
  for (const route of ["/", "/assets/app.js", "/assets/app.css", "/assets/icon.svg"]) {
    const get = async (etag) => {
      const response = await fetch(origin + route, { headers: { "If-None-Match": etag } });
      await response.arrayBuffer();
      return response;
    };
    const { status, headers } = await get('"of-an-older-binary"');
    assert.equal(status, 200);
    assert.match(headers.get("content-security-policy"), /script-src 'self';.*frame-ancestors 'none'/);
    assert.equal(headers.get("x-content-type-options"), "nosniff");
    assert.equal(headers.get("referrer-policy"), "no-referrer");
    assert.equal(headers.get("cache-control"), "no-cache");
    assert.equal((await get(headers.get("etag"))).status, 304);
  }
});
