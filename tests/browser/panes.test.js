import assert from "node:assert/strict";
import { startBot } from "./bot.js";
import { becomes, browserTests, UNREACHABLE, until } from "./rig.js";
import { command } from "./scene.js";
import { atPrompt, killServer, run, sees } from "./terminal.js";

const test = browserTests();

/** Each pane's name and place, in percent. */
const panes = (page) => () =>
  page.locator(".slot").evaluateAll((slots) =>
    slots.map(({ style, firstElementChild: pane }) => {
      const place = ["left", "top", "width", "height"].map((side) => Math.round(parseFloat(style[side])));
      return [pane?.ariaLabel, ...place].join(" ");
    }),
  );

async function split(page, keys, name) {
  await page.keyboard.press(keys);
  await page.getByLabel("Name").fill(name);
  await page.keyboard.press("Enter");
  await page.locator(`.chosen [aria-label=${name}] .xterm textarea:focus`).waitFor();
}

test("panes are split, resized and zoomed, and a reload, a kill and another browser find the same", async (rig) => {
  rig.expectErrors(UNREACHABLE);
  await rig.troupe("run", "--name", "a");
  const page = await rig.signIn();
  await atPrompt(page);
  await split(page, "Control+Shift+D", "b");
  await split(page, "Control+Shift+E", "c");
  await becomes(panes(page), ["a 0 0 50 100", "b 50 0 50 50", "c 50 50 50 50"]);
  await page.keyboard.type("echo in-$TROUPE_AGENT_ID\n");
  await sees(page, /^in-c$/);

  const { x, y, width } = await page.locator(".stage").boundingBox();
  await page.mouse.move(x + width / 2, y + 100);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.4, y + 100, { steps: 3 });
  await page.mouse.up();
  await until("it is stored", async () => (await rig.call("tab.list", {}))[0].layout.row[0].weight < 4_500);
  await page.getByRole("separator").last().press("ArrowDown");
  const arranged = ["a 0 0 40 100", "b 40 0 60 55", "c 40 55 60 45"];
  await becomes(panes(await rig.signIn()), arranged);

  await page.reload();
  await becomes(panes(page), arranged);
  await page.locator(".chosen [aria-label=c] .xterm textarea:focus").waitFor();
  await page.keyboard.press("Control+Shift+Enter");
  await becomes(panes(page), ["c 0 0 100 100"]);
  await killServer(rig, page);
  await run(page, "echo after-$TROUPE_AGENT_ID");
  await sees(page, /^in-c\n.*\nafter-c$/);
  await page.getByRole("button", { name: "Zoom" }).click();
  await becomes(panes(page), arranged);
});

test("a block is dragged beside another, and two conversations both stay live", async (rig) => {
  await startBot(rig);
  await rig.troupe("agent", "stand-in", "--name", "other");
  const page = await rig.signIn();
  await page
    .getByRole("button", { name: "other" })
    .dragTo(page.locator(".slot"), { targetPosition: { x: 20, y: 400 } });
  await becomes(panes(page), ["other 0 0 50 100", "bot 50 0 50 100"]);
  for (const name of ["bot", "other"]) await rig.troupe("send", name, `to ${name}`);
  await becomes(() => page.locator(".said").allTextContents(), ["to other", "to bot"]);
  await command(page, "Take out");
  await command(page, "bot");
  await becomes(panes(page), ["bot 0 0 100 100"]);
  await rig.troupe("send", "bot", "again");
  await page.locator(".said", { hasText: "again" }).waitFor();
});

test("a terminal keeps its own keys, and Shift+Enter is a line feed", async (rig) => {
  const page = await rig.signIn();
  await run(page, "stty raw -echo; echo ready; head -c 9 | od -An -tx1; stty sane");
  await sees(page, /^ready$/);
  for (const key of ["k", "a", "b", "d", "e", "f", "l", "]"]) await page.keyboard.press(`Control+${key}`);
  await page.keyboard.press("Shift+Enter");
  await sees(page, /0b 01 02 04 05 06 0c 1d 0a/);
});

test("a terminal is searched and copied from, takes a paste, and opens a link", async (rig) => {
  const site = await rig.site((_, response) => response.end("here"));
  const page = await rig.visit(await rig.link(), undefined, {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  await run(page, `echo needle-$((6 * 7)); seq 200; echo ${site}/x`);
  await sees(page, `^${site}/x$`);
  const link = page.locator(".xterm-rows > div", { hasText: `${site}/x` });
  const { x, y } = await link.boundingBox();
  await page.mouse.move(x + 30, y + 6, { steps: 3 });
  await page.locator(".xterm-cursor-pointer").waitFor();
  await page.keyboard.down("Control");
  const [opened] = await Promise.all([page.context().waitForEvent("page"), page.mouse.click(x + 30, y + 6)]);
  await page.keyboard.up("Control");
  await opened.waitForURL(`${site}/x`);
  await opened.close();

  await page.keyboard.press("Control+Shift+F");
  await page.getByRole("textbox", { name: "Find" }).fill("needle-42");
  await page.getByText("1 of 1").waitFor();
  await sees(page, /^needle-42$/);
  await page.locator(".xterm textarea").focus();
  await page.keyboard.press("Control+Shift+C");
  await becomes(() => page.evaluate(() => navigator.clipboard.readText()), "needle-42");
  await page.keyboard.type("echo got-");
  await page.keyboard.press("Control+Shift+V");
  await sees(page, /got-needle-42$/);
});

test("the launcher opens a command, a page and a widget, and keeps its fields after an error", async (rig) => {
  await rig.troupe("widget", "add", "--name", "clock", "--", "sh", "-c", "echo tick; cat");
  const page = await rig.signIn();
  await atPrompt(page);
  await command(page, "New command");
  await page.getByLabel("Command", { exact: true }).fill("echo in $PWD; cat");
  await page.getByLabel("Directory").fill("/nonesuch");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByRole("alert").getByText("/nonesuch").waitFor();
  await page.getByLabel("Directory").fill("/usr");
  await page.getByLabel("Tab").selectOption("A new one");
  await page.getByRole("button", { name: "Open" }).click();
  await sees(page, /^in \/usr$/);
  await page.getByRole("group", { name: "Tabs" }).locator("[aria-current=true]").waitFor();

  await page.keyboard.press("Control+Shift+L");
  await page.getByRole("button", { name: "clock" }).click();
  await sees(page, /^tick$/);
  await command(page, "New web");
  await page.getByLabel("Address").fill(await rig.site((_, response) => response.end("a site")));
  await page.keyboard.press("Enter");
  await page.frameLocator("iframe").getByText("a site").waitFor();
});

test("the list shows a branch, held messages, and what has finished unseen, also after a kill", async (rig) => {
  rig.expectErrors(UNREACHABLE);
  await startBot(rig);
  await rig.troupe("run", "--name", "sh");
  const page = await rig.signIn();
  const row = (name) => page.getByRole("navigation").getByRole("button", { name });
  await row(/^sh/).click();
  await run(page, "git init -qb topic project; cd project");
  await row(/^sh.*~\/project.*topic/).waitFor();

  await rig.troupe("send", "bot", "stall go");
  await rig.call("agent.send", { address: "agent:bot", message: "next", own_turn: true });
  await row(/^bot.*1 held.*working/).waitFor();
  await run(page, "touch ~/go");
  await row(/^bot.*finished/).waitFor();
  process.kill((await rig.server()).pid, "SIGKILL");
  await page.reload();
  await row(/^bot.*finished/).click();
  await row(/^bot.*idle/).waitFor();
  assert.equal((await rig.blocks())[0].status.is_unseen, false);
});
