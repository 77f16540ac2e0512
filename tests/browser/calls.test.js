import assert from "node:assert/strict";
import { becomes, browserTests, PHONE, until } from "./rig.js";
import { atPrompt, run, sees } from "./terminal.js";

const test = browserTests();

const MARKUP = `<img src=x onerror="window.ran=1"><b>bold</b>`;

async function answer(page, text) {
  await page.getByRole("textbox", { name: "Your answer" }).fill(text);
  await page.keyboard.press("Enter");
}

test("a question shows whole, and its answer reaches the asker", async (rig) => {
  const page = await rig.signIn();
  const question = `${"Some background. ".repeat(30)}Which branch?`;
  const asking = rig.troupe("ask-human", question);
  await page.getByText(question, { exact: true }).waitFor();
  await until("the title counts it", async () => (await page.title()) === "(1) troupe");
  await answer(page, "the release branch");
  assert.equal(await asking, "the release branch");
  await page.getByRole("article").waitFor({ state: "detached" });
});

test("a page opened late shows an open call, and its block first", async (rig) => {
  await rig.troupe("run", "--name", "quiet");
  await rig.troupe("run", "--name", "asker", "--", "sh", "-c", 'echo "got $(troupe ask-human Ready?)"; cat');
  await until("the call is open", async () => (await rig.troupe("attention")).includes("Ready?"));
  const page = await rig.signIn();
  await page.getByRole("article").waitFor();
  assert.deepEqual(await page.locator("nav .name").allTextContents(), ["asker", "quiet"]);
  await answer(page, "yes");
  await sees(page, /^got yes$/);
});

test("a half-typed answer outlives a reload", async (rig) => {
  const page = await rig.signIn();
  const asking = rig.troupe("ask-human", "Which branch?");
  await page.getByRole("textbox", { name: "Your answer" }).fill("main");
  await page.reload();
  await page.getByRole("button", { name: "Answer" }).click();
  assert.equal(await asking, "main");
});

test("a password is typed unseen, and leaves no draft", async (rig) => {
  const page = await rig.signIn();
  const { key } = await rig.call("attention.open", { text: "Passphrase:", kind: "consent", secret: true });
  await page.locator("input[type=password]").fill("open sesame");
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /sesame/);
  await page.keyboard.press("Enter");
  assert.equal((await rig.call("attention.get", { key, wait: true })).outcome.answer, "open sesame");
});

test("at phone width a call is counted, and answered from the list", async (rig) => {
  const page = await rig.signIn(PHONE);
  await atPrompt(page);
  await page.getByRole("textbox", { name: "Type a line" }).fill('echo "got $(troupe ask-human Ready?)"');
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Blocks 1" }).click();
  await answer(page, "yes");
  await page.getByRole("navigation").getByRole("button").click();
  await sees(page, /^got yes$/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
});

test("markup in a call, a command and its output is shown, not run", async (rig) => {
  await rig.troupe("run", "--", "sh", "-c", 'echo "$0"; cat', MARKUP);
  const page = await rig.signIn();
  const asking = rig.troupe("ask-human", MARKUP);
  await page.getByRole("article").getByText(MARKUP).waitFor();
  await page.getByRole("navigation").getByText(MARKUP).waitFor();
  await sees(page, MARKUP);
  assert.equal(await page.locator("img[onerror], b").count(), 0);
  assert.equal(await page.evaluate(() => window.ran), undefined);
  await answer(page, MARKUP);
  assert.equal(await asking, MARKUP);
});

test("a link to visit opens apart from the page, and a call names the window that shows its asker", async (rig) => {
  const page = await rig.signIn();
  await run(page, 'echo "got $(troupe ask-human Look --url http://127.0.0.1:9/login)"');
  const link = page.getByRole("article", { name: "Link to visit" }).getByRole("link");
  assert.equal(await link.getAttribute("href"), "http://127.0.0.1:9/login");
  assert.match(await link.getAttribute("rel"), /noopener/);
  assert.equal(JSON.parse(await rig.troupe("attention", "--json"))[0].window_ids.length, 1);
  await page.getByRole("button", { name: "Done" }).click();
  await sees(page, /^got done$/);
});

test("the keyboard alone answers each call, and then goes back to the terminal", async (rig) => {
  const page = await rig.signIn();
  await atPrompt(page);
  const keys = [];
  for (const text of ["First?", "Second?"])
    keys.push((await rig.call("attention.open", { text, options: ["a", "b"] })).key);
  await page.getByText("Second?").waitFor();
  for (const key of ["Control+Shift+A", "ArrowDown"]) await page.keyboard.press(key);
  // A card takes no key in its first moment.
  await until("the second is answered", async () => {
    if (await page.locator(".call:focus", { hasText: "Second?" }).count()) await page.keyboard.press("2");
    return !(await rig.call("attention.get", { key: keys[1] })).active;
  });
  // The one that was passed over does not take the keys by itself.
  await page.locator(".inbox:focus").waitFor({ state: "attached" });
  await page.keyboard.press("ArrowUp");
  await page.locator(".call:focus", { hasText: "First?" }).waitFor();
  await page.keyboard.press("Enter");
  await page.keyboard.type("in words\n");
  const answers = keys.map(
    async (key) => (await rig.call("attention.get", { key, wait: true })).outcome.answer,
  );
  assert.deepEqual(await Promise.all(answers), ["in words", "b"]);
  await page.locator(".xterm textarea:focus").waitFor();
});

/** A window in the background, whose tones and notifications are counted. Headless Chromium has neither. */
async function listeningPage(rig, block) {
  const page = await rig.signIn();
  await page.getByRole("button", { name: block }).click();
  await page.getByRole("heading", { name: block }).waitFor();
  await atPrompt(page);
  await page.evaluate(() => {
    window.heard = { tones: 0, notes: [] };
    document.hasFocus = () => false;
    OscillatorNode.prototype.start = () => window.heard.tones++;
    OscillatorNode.prototype.stop = () => {};
    window.Notification = class {
      static permission = "granted";
      constructor(title, { body }) {
        window.heard.notes.push(`${title}: ${body}`);
      }
      close() {}
    };
  });
  return {
    page,
    notes: () => page.evaluate(() => window.heard.notes),
    tones: () => page.evaluate(() => window.heard.tones),
  };
}

test("a call alerts the windows that show its pane, or all of them, unless they are muted", async (rig) => {
  for (const name of ["asker", "other"]) await rig.troupe("run", "--name", name);
  const [showing, elsewhere] = [await listeningPage(rig, "asker"), await listeningPage(rig, "other")];
  await rig.troupe("type", "asker", "troupe ask-human Mine?", "--enter");
  await becomes(showing.notes, ["asker needs you: Mine?"]);
  assert.ok((await showing.tones()) > 0);
  await until("the title flashes", async () => (await showing.page.title()).includes("Waiting for you"));
  await elsewhere.page.getByText("Mine?").waitFor();
  assert.deepEqual([await elsewhere.notes(), await elsewhere.tones()], [[], 0]);

  await showing.page.getByRole("button", { name: "Mute" }).click();
  await rig.call("attention.open", { text: "Anyone?" });
  await becomes(elsewhere.notes, ["troupe needs you: Anyone?"]);
  await showing.page.getByText("Anyone?").waitFor();
  assert.equal((await showing.notes()).length, 1);
});
