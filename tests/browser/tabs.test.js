import { startBot } from "./bot.js";
import { becomes, browserTests } from "./rig.js";

const test = browserTests();

/** Each group of the sidebar: its heading, then its blocks' names. */
const groups = (page) => () =>
  page
    .locator("nav section")
    .evaluateAll((all) => all.map((one) => [...one.querySelectorAll("h2, .name")].map((x) => x.textContent)))
    .then((all) => all.map(([heading, ...names]) => `${heading}: ${names.join(" ")}`));

const share = (layout) => ({ weight: 1, layout });

test("blocks are listed by tab in layout order, and follow each change", async (rig) => {
  const open = async (name, ...args) => ({ block: await rig.troupe("run", "--name", name, ...args) });
  await open("loose");
  const a = await open("a", "--tab", "Work");
  const b = await open("b", "--tab", "Work");
  const page = await rig.signIn();
  await becomes(groups(page), ["Work: a b", "In no tab: loose"]);

  const c = await open("c", "--tab", "Logs");
  await becomes(groups(page), ["Work: a b", "Logs: c", "In no tab: loose"]);
  const layout = { row: [share({ column: [share(b), share(c)] }), share(a)] };
  await rig.call("tab.update", { tab: "Work", name: "Play", layout });
  await becomes(groups(page), ["Play: b c a", "In no tab: loose"]);
  await rig.troupe("tab", "move", "c", "Logs");
  await rig.troupe("tab", "move", "a");
  await becomes(groups(page), ["Play: b", "Logs: c", "In no tab: loose a"]);
  for (const tab of ["Play", "Logs"]) await rig.troupe("tab", "close", tab);
  await becomes(groups(page), ["Blocks: loose a"]);
});

test("a drawer is listed under its agent, and the two come first while it waits", async (rig) => {
  const bot = await startBot(rig, "--tab", "Work");
  await rig.troupe("run", "--name", "build", "--tab", "Work");
  await rig.troupe("run", "--name", "loose");
  const page = await rig.signIn();
  await becomes(groups(page), ["Work: bot build", "In no tab: loose"]);
  await rig.troupe("drawer", "bot");
  await becomes(groups(page), ["Work: bot bot-shell build", "In no tab: loose"]);
  await page.getByRole("list", { name: "Drawer" }).getByText("bot-shell").waitFor();

  const { key } = await bot.call("attention.open", { text: "Go on?" });
  await becomes(groups(page), ["Needs you: bot bot-shell", "Work: build", "In no tab: loose"]);
  await rig.troupe("answer", key, "yes");
  await becomes(groups(page), ["Work: bot bot-shell build", "In no tab: loose"]);

  for (const key of ["Control+,", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"]) {
    await page.keyboard.press(key);
  }
  await page.getByRole("heading", { name: "loose" }).waitFor();
});
