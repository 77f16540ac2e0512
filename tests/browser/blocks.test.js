import assert from "node:assert/strict";
import { browserTests, DESKTOP, PHONE, until } from "./rig.js";
import { atPrompt, run, screen, sees } from "./terminal.js";

const test = browserTests();

const listed = (page, count) =>
  until(`${count} are listed`, async () => (await page.getByRole("listitem").count()) === count);

/** Asks the shell for its size. `label` tells this answer from earlier ones. */
async function sizeOf(page, label) {
  await run(page, `echo ${label} $(stty size)`);
  const [, rows, cols] = await sees(page, `^${label} (\\d+) (\\d+)$`);
  return { rows: Number(rows), cols: Number(cols) };
}

test("New shell opens a focused shell, and Close asks before it ends one", async (rig) => {
  await rig.troupe("run", "--name", "kept");
  const page = await rig.signIn();
  await page.getByRole("button", { name: "New shell" }).click();
  await page.locator("li:nth-child(2) [aria-current=true]").waitFor();
  await run(page, "echo pid $$");
  const pid = Number((await sees(page, /^pid (\d+)$/))[1]);

  await page.getByRole("button", { name: "Close", exact: true }).click();
  await page.getByRole("button", { name: "Keep it" }).click();
  assert.equal((await rig.blocks()).length, 2);

  await page.getByRole("button", { name: "Close", exact: true }).click();
  await page.getByRole("button", { name: "Close it" }).click();
  await page.getByRole("heading", { name: "kept" }).waitFor();
  assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
});

test("leaving the last shell shows an empty page, and opens no other", async (rig) => {
  const page = await rig.signIn();
  await run(page, "exit");
  await page.getByText("Nothing is running").waitFor();
  await page.reload();
  await page.getByText("Nothing is running").waitFor();
  assert.deepEqual(await rig.blocks(), []);
});

test("a command that failed shows its exit status, and can be run again", async (rig) => {
  await rig.troupe("run", "--", "sh", "-c", "echo >>runs; echo run $(wc -l <runs); exit 3");
  const page = await rig.signIn();
  await page.getByRole("listitem").getByText("exit 3", { exact: true }).waitFor();
  await sees(page, /^run 1$/);
  await page.getByRole("button", { name: "Restart" }).click();
  await sees(page, /^run 2$/);
});

test("the keyboard alone leaves a terminal and chooses another block", async (rig) => {
  await rig.troupe("run", "--name", "first");
  await rig.troupe("run", "--name", "second");
  const page = await rig.signIn();
  await listed(page, 2);
  await atPrompt(page);
  for (const key of ["Control+Shift+B", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("heading", { name: "second" }).waitFor();
  await run(page, "echo in $TROUPE_AGENT_ID");
  await sees(page, /^in second$/);
});

test("the terminal's size follows the pane, and then whichever page types", async (rig) => {
  const desktop = await rig.signIn();
  const tall = await sizeOf(desktop, "tall");
  const drawnRows = () => desktop.locator(".xterm-rows > div").count();
  assert.equal(await drawnRows(), tall.rows);

  await desktop.setViewportSize({ ...DESKTOP, height: 500 });
  await until("the terminal has shrunk", async () => (await drawnRows()) < tall.rows);
  const short = await sizeOf(desktop, "short");
  assert.deepEqual(short, { rows: await drawnRows(), cols: tall.cols });

  const narrow = await rig.signIn({ width: 900, height: 600 });
  assert.ok((await sizeOf(narrow, "narrow")).cols < short.cols);
  assert.deepEqual(await sizeOf(desktop, "again"), short);
});

test("a phone reads and types at the desktop's size, and takes the size only when asked to", async (rig) => {
  const desktop = await rig.signIn();
  const { rows, cols } = await sizeOf(desktop, "desk");
  const phone = await rig.signIn(PHONE);
  const send = async (line) => {
    await phone.getByRole("textbox", { name: "Type a line" }).fill(line);
    await phone.getByRole("button", { name: "Send" }).click();
  };
  await send("echo phone $(stty size)");
  await sees(phone, `^phone ${rows} ${cols}$`);
  await phone.setViewportSize({ ...PHONE, height: 400 });
  await phone.locator(".xterm-screen").click({ position: { x: 20, y: 20 } });
  assert.deepEqual(await sizeOf(phone, "tapped"), { rows, cols });
  await phone.getByRole("button", { name: "Fit" }).click();
  await until("it is narrow", async () => (await rig.blocks())[0].status.termsize.cols < 60);
  assert.deepEqual(await sizeOf(desktop, "again"), { rows, cols });
});

test("output far beyond the unacknowledged window is drawn to its end", async (rig) => {
  const page = await rig.signIn();
  await run(page, "seq -f %0100.0f 40000; echo end-$((6 * 7))");
  await sees(page, /^0+40000\nend-42$/);
});

test("each query is answered once and in order with two pages attached, and a reload types nothing", async (rig) => {
  const page = await rig.signIn();
  await atPrompt(page);
  const other = await rig.signIn();
  await atPrompt(other);
  await run(
    page,
    String.raw`stty -echo; printf '\e]11;?\a\e[6n'; echo asked; read -r r; stty echo; echo "got $r" | cat -v`,
  );
  await sees(page, /^asked$/);
  await sees(other, /^asked$/);
  // Any reply of a page's own goes before its keys.
  await page.keyboard.type("1");
  await other.reload();
  await sees(other, /^asked$/);
  await other.keyboard.type("end\n");
  await sees(page, /^got .*end$/);
  assert.match(await screen(page), /^got \^\[\]11;rgb:[\da-f/]+(\^G|\^\[\\)\^\[\[\d+;\d+R1end$/m);
});

test("a terminal that stays in view still draws after 30 others are opened, shown and closed", async (rig) => {
  await rig.troupe("run", "--name", "kept");
  const page = await rig.signIn();
  await run(page, "echo before-$((6 * 7))");
  await sees(page, /^before-42$/);
  // The others come and go in a second page of the same browser.
  const other = await page.context().newPage();
  await other.goto(page.url());
  for (let n = 0; n < 30; n++) {
    await rig.troupe("run", "--name", `other-${n}`, "--", "sh", "-c", `echo drawn-${n}; exec cat`);
    await other.getByRole("button", { name: `other-${n}` }).click();
    await sees(other, `^drawn-${n}$`);
    await rig.troupe("close", `other-${n}`);
  }
  await listed(other, 1);
  await run(page, "echo after-$((6 * 9))");
  for (const each of [page, other]) await sees(each, /^before-42\n.*\nafter-54$/);
});
