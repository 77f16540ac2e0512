// A server with something to show in every view, and the way to each view.

import { execFileSync } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { part, startBot, toolCall, toolResult } from "./bot.js";
import { until } from "./rig.js";

const OLD =
  "export function parse(text: string) {\n  const lines = text.split('\\n');\n  return lines.map(field);\n}\n";
const NEW = OLD.replace("'\\n'", "/\\r?\\n/");
const ANSWER = `The parser split on \`\\n\` alone, so files with **CRLF** kept a \`\\r\` in their last field.

1. It now splits on either line end.
2. \`reviewer\` found no other caller that depends on the old result.

| Suite | Before | After |
|---|--:|--:|
| parser | 41 of 43 | 43 of 43 |`;

/** Resolves to the agent `bot`, which is in a turn and has asked for permission. */
export async function setScene(rig) {
  const project = path.join(rig.home, "shop");
  await mkdir(project);
  await writeFile(path.join(project, "parse.ts"), OLD);
  await writeFile(path.join(project, ".gitignore"), "received.jsonl\n");
  const git =
    "git init -qb fix-crlf; git add .; git -c user.name=A -c user.email=a@example.org commit -qm first";
  execFileSync("sh", ["-c", git], { cwd: project, env: { PATH: "/usr/bin:/bin" } });
  await writeFile(path.join(rig.home, ".bash_profile"), "PS1='\\W $ '\n");
  await writeFile(path.join(rig.home, ".bashrc"), "PS1='\\W $ '\n");
  const here = ["--cwd", project];
  const bot = await startBot(rig, ...here, "--tab", "shop");
  await rig.troupe("run", "--name", "shell", "--tab", "shop", ...here);
  await rig.troupe("type", "shell", "clear; git log --oneline; troupe agents | cut -c-44", "--enter");
  for (const name of ["reviewer", "docs", "migrate"]) {
    await rig.troupe(
      "agent",
      "stand-in",
      "--name",
      name,
      ...here,
      ...(name === "reviewer" ? [] : ["--tab", "next"]),
    );
  }
  await rig.troupe("run", "--name", "build", ...here, "--", "sh", "-c", "exit 2");
  await rig.troupe("send", "migrate", "stall never");
  await rig.troupe("ask", "migrate", "Then run the backfill on staging", "--timeout", "0.2").catch(() => {});
  await bot.call("agent.send", {
    address: "agent:reviewer",
    message: "Does any caller rely on the trailing \\r?",
  });

  await rig.troupe("ask", "bot", "Imports fail for files from Windows. Find out why.");
  await rig.troupe("send", "bot", "stall never");
  await writeFile(path.join(project, "parse.ts"), NEW);
  const todos = ["Reproduce the failure", "Fix the parser", "Commit and push"].map((content, at) => ({
    content,
    status: at < 2 ? "completed" : "in_progress",
  }));
  const request = {
    subtype: "can_use_tool",
    tool_name: "Bash",
    input: { command: "git push -u origin fix-crlf" },
  };
  for (const frame of [
    part("assistant", {
      type: "thinking",
      thinking: "The last column is the one that breaks, which points to line ends.",
    }),
    toolCall("a", "Bash", { command: "npm test -- parser" }),
    toolResult("a", "2 failed, 41 passed"),
    toolCall("r", "Read", { file_path: "parse.ts" }),
    toolResult("r", OLD),
    toolCall("b", "Edit", { file_path: "parse.ts", old_string: OLD, new_string: NEW }),
    toolResult("b", "Done"),
    toolCall("c", "TodoWrite", { todos }),
    toolResult("c", "Done"),
    part("assistant", { type: "text", text: ANSWER }),
    { type: "control_request", request_id: "r", request },
  ]) {
    await bot.emit(frame);
  }
  await until("it asks", async () => (await rig.troupe("attention")).includes("git push"));
  await rig.call("attention.open", { text: "Release 2.4 today?", options: ["Yes", "Wait"] });
  return bot;
}

export async function command(page, words) {
  await page.keyboard.press("Control+Shift+K");
  await page.getByRole("combobox", { name: /Go to a block/ }).fill(words);
  await page.keyboard.press("Enter");
}

/** Calls `look` with the name of each view while that shows. */
export async function tour(page, look) {
  const at = async (name, landmark) => {
    await landmark.first().waitFor();
    await look(name);
  };
  await command(page, "bot");
  await at("conversation", page.locator(".pinned-calls").getByText("git push -u"));
  await page.getByRole("button", { name: "Diff" }).click();
  await at("changes", page.locator(".changes .added"));
  await page.getByRole("button", { name: "Diff" }).click();
  await command(page, "shell");
  await at("terminal", page.locator(".xterm-rows").getByText("first"));
  await command(page, "Answer what");
  await at("inbox", page.locator(".inbox.wide .call:focus"));
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+Shift+K");
  await at("palette", page.getByRole("listbox"));
  await page.keyboard.press("Escape");
  await command(page, "New agent");
  await at("launcher", page.locator(".launcher select", { hasText: "stand-in" }));
  await page.keyboard.press("Escape");
  await command(page, "Pair a device");
  await page.getByRole("button", { name: "Make a link" }).click();
  await at("devices", page.getByRole("img", { name: /QR code/ }));
  await page.keyboard.press("Escape");
  await command(page, "Messages and");
  await at("messages", page.getByRole("cell", { name: "backfill" }));
  await page.getByRole("button", { name: "Audit log" }).click();
  await at("audit", page.getByRole("cell", { name: "delivery" }));
  await page.getByRole("button", { name: "Live" }).click();
  await command(page, "System");
  await page.locator(".plots li").first().waitFor();
  await at("system", page.getByRole("rowheader", { name: "block:bot" }));
}
