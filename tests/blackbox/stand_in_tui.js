// An agent's own interface, with the faults that its arguments name. Each prompt that it takes is appended to
// ./received.jsonl, and so is any key that answers its dialog.
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const has = (fault) => process.argv.includes(fault);
const record = (text) => appendFileSync("received.jsonl", JSON.stringify(text) + "\n");
const hook = (name, more) =>
  execFileSync("troupe", ["hook", "claude"], { input: JSON.stringify({ hook_event_name: name, ...more }) });
const until = async (file) => {
  while (!existsSync(file)) await sleep(10);
};

let [draft, said, pasted, lastText] = ["", "", null, 0];
let cover = has("menu") ? "Pick a theme" : null;
let dialogs = has("dialog-after-paste") ? 1 : 0;
let working = false;

function draw() {
  const footer = working && !has("hooks") ? "thinking" : "ready";
  const screen = cover ?? `${said}\n> ${draft}\n== ${footer}`;
  process.stdout.write(`\x1b[H\x1b[2J${screen.replaceAll("\n", "\r\n")}`);
}

async function turn(prompt) {
  record(prompt);
  [draft, said, working] = ["", `you: ${prompt.trim().split("\n")[0].slice(0, 60)}`, true];
  draw();
  if (has("hooks")) hook("UserPromptSubmit");
  const [word, file] = prompt.split(" ");
  if (word === "limit") {
    [said, working] = [`${said}\n! usage limit reached`, false];
    return draw();
  }
  if (word === "subagent") hook("SubagentStop", { last_assistant_message: "a subagent's words" });
  if (word === "subagent") record("subagent ended");
  const ticking = setInterval(draw, 200);
  await (word === "stall" || word === "subagent" ? until(file) : sleep(100));
  clearInterval(ticking);
  [said, working] = [`${said}\n* ${prompt.trim().split("\n").at(-1)}`, false];
  draw();
  if (has("hooks")) hook("Stop", { last_assistant_message: "by hook" });
  if (has("hooks")) hook("Notification", { notification_type: "idle_prompt" });
}

function key(char) {
  if (cover) {
    record(`dialog got ${JSON.stringify(char)}`);
    cover = null;
  } else if (char !== "\r") draft += char;
  else if (has("deaf") && !existsSync("hear")) record("ignored an Enter");
  else if (Date.now() - lastText < 120) draft += "\n";
  else if (!working) void turn(draft.trimEnd());
}

process.stdin.setRawMode(true);
process.stdin.setEncoding("utf8");
process.stdout.write("\x1b[?2004h");
draw();
let pending = "";
process.stdin.on("data", (text) => {
  pending += text;
  while (pending) {
    if (pending.startsWith("\x1b[200~")) {
      const end = pending.indexOf("\x1b[201~");
      if (end < 0) return;
      [pasted, pending, lastText] = [pending.slice(6, end), pending.slice(end + 6), Date.now()];
      if (dialogs-- > 0) cover = "Proceed? [Yes] No";
      if (!cover || !has("swallows")) draft += pasted;
    } else {
      key(pending[0]);
      pending = pending.slice(1);
    }
  }
  draw();
});
