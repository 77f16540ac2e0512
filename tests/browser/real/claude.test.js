// Real Claude Code, from the page. This runs inside `with-agents`, whose environment is the rig's own.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { browserTests, DESKTOP, PHONE } from "../rig.js";
import { atPrompt, sees } from "../terminal.js";

const test = browserTests();

for (const [size, viewport] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
  test(`a shell is typed into, and Claude Code is launched, prompted and approved, on a ${size}`, async (rig) => {
    assert.ok(process.env.MOCK_URL, "use `tests/run-outside browser`");
    rig.env = { ...process.env, SHELL: "/bin/sh", ENV: "" };
    // The login shell's PATH is the system's, which lacks the pinned agents.
    await rig.configure(`[providers.claude]\ncommand = "${process.env.HOME}/bin/claude"\n`);
    const page = await rig.visit(await rig.link(), viewport, { hasTouch: size === "phone" });
    await atPrompt(page);
    await page.locator(".xterm-screen").click();
    await page.keyboard.type("echo $((6 * 7))\n");
    await sees(page, /^42$/);

    if (size === "phone") await page.getByRole("button", { name: "Blocks" }).click();
    await page.getByRole("button", { name: "New…" }).click();
    await page.getByLabel("Provider").selectOption("claude");
    await page.getByLabel("Directory").fill(process.env.WORKSPACE);
    await page.getByLabel("Name").fill("coder");
    await page.getByLabel("First message").fill("say **ready**");
    await page.getByRole("button", { name: "Open" }).click();
    await page.locator(".said strong", { hasText: "ready" }).waitFor();

    await page.getByRole("textbox", { name: "Message coder" }).fill(`run touch by-${size}`);
    await page.getByRole("button", { name: "Send" }).click();
    const card = page.locator(".pinned-calls").getByRole("article", { name: "Permission" });
    await card.getByText(`Bash: touch by-${size}`).waitFor();
    const file = path.join(process.env.WORKSPACE, `by-${size}`);
    assert.ok(!existsSync(file));
    await card.getByRole("button", { name: "Allow", exact: true }).click();
    await page.locator(".said", { hasText: "tool said" }).waitFor();
    assert.ok(existsSync(file));
    await page.locator("nav .cost", { hasText: "$" }).waitFor({ state: "attached" });
    await page.getByRole("button", { name: "Diff" }).click();
    await page.locator(".changes").getByText(`by-${size}`).first().waitFor();
  });
}
