import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { browserTests, until } from "./rig.js";

const test = browserTests();

test("the page lists another node's agents and calls, writes to one and answers the other", async (rig, t) => {
  const flags = ["-js", "-a", "127.0.0.1", "-p", "-1", "-sd", rig.home, "--ports_file_dir", rig.home];
  const nats = spawn("/usr/sbin/nats-server", flags, { env: {}, stdio: "ignore" });
  t.after(() => nats.kill());
  const ports = await until("NATS listens", async () => {
    const file = (await readdir(rig.home)).find((name) => name.endsWith(".ports"));
    return file && readFile(path.join(rig.home, file), "utf8");
  });
  const far = new rig.constructor(path.resolve(process.env.TROUPE_BIN), null, rig.home);
  far.troupeHome = path.join(rig.home, "far");
  const config = (node) =>
    `[cluster]\nnats = "${JSON.parse(ports).nats[0]}"\nnode = "${node}"\nanswers_from = ["near"]`;
  await Promise.all([rig.configure(config("near")), far.configure(config("far"))]);
  try {
    const page = await rig.signIn();
    await far.troupe("register", "helper");
    await page.getByRole("button", { name: "helper" }).click();
    await page.getByLabel("Message helper@far").last().fill("hello there");
    await page.getByRole("button", { name: "Send" }).click();
    await until("it has come", async () => (await far.troupe("messages")).includes("hello there"));
    const asking = far.troupe("ask-human", "Ship it?", "--option", "yes");
    await page.getByRole("article").getByText("on far").waitFor();
    await page.getByRole("button", { name: "yes" }).click();
    assert.equal(await asking, "yes");
    await page.getByRole("article").waitFor({ state: "detached" });
  } finally {
    await far.troupe("server", "stop");
  }
});
