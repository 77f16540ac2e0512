import assert from "node:assert/strict";
import { becomes, browserTests, until } from "./rig.js";

const test = browserTests();

const html = (body) => (_, response) => response.setHeader("Content-Type", "text/html").end(body);

/** What a script in the frame gets when it asks for the token, directly and through the page. */
const reachForToken = (frame) =>
  frame.evaluate(() =>
    [() => localStorage, () => parent.localStorage].map((storage) => {
      try {
        return storage().getItem("troupe.token");
      } catch (error) {
        return error.name;
      }
    }),
  );

test("a URL block shows its page and a link to it, and follows a change of address", async (rig) => {
  const first = await rig.site(html("<h1></h1><script>document.querySelector('h1').append(6 * 7)</script>"));
  const second = await rig.site(html("<h1>second</h1>"));
  await rig.troupe("view", `${first}/app`, "--name", "site");
  const page = await rig.signIn();
  const heading = page.frameLocator("iframe").getByRole("heading");
  await becomes(() => heading.textContent(), "42");
  const [opened] = await Promise.all([
    page.context().waitForEvent("page"),
    page.getByRole("main").getByRole("link").click(),
  ]);
  await opened.waitForURL(`${first}/app`);
  assert.equal(await opened.evaluate(() => window.opener), null);

  await rig.call("block.update", { blockid: "site", meta: { url: second } });
  await heading.getByText("second").waitFor();
});

test("a frame cannot reach the token, even at troupe's own origin or after a redirect there", async (rig) => {
  const own = `${new URL(await rig.link()).origin}/healthz`;
  const site = await rig.site(html("a site"));
  const redirect = await rig.site((_, response) => response.writeHead(302, { Location: own }).end());
  const page = await rig.signIn();
  for (const [name, url, landing] of [
    ["direct", own, own],
    ["foreign", site, `${site}/`],
    ["redirected", redirect, own],
  ]) {
    await rig.troupe("view", url, "--name", name);
    await page.getByRole("button", { name }).click();
    await page.getByRole("heading", { name }).waitFor();
    const frame = await until(`the frame is at ${landing}`, () => page.frame({ url: landing }));
    assert.deepEqual(await reachForToken(frame), ["SecurityError", "SecurityError"], name);
  }
});

test("a block whose address is malformed says so, with no frame and no link", async (rig) => {
  await rig.troupe("view", "http://[<b>", "--name", "site");
  const page = await rig.signIn();
  await page.getByRole("main").getByText("http://[<b>").waitFor();
  assert.equal(await page.locator("iframe, a, b").count(), 0);
});
