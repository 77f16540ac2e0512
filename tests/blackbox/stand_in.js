// Speaks enough of Claude Code's stream-json to misbehave on request. A message's first word says how;
// any other message is answered with its own text. Each is appended to ./received.jsonl.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

async function write(text, stream = process.stdout) {
  if (!stream.write(text)) await once(stream, "drain");
}
const emit = (frame) => write(JSON.stringify(frame) + "\n");
const say = (text) => emit({ type: "assistant", message: { content: [{ type: "text", text }] } });

const faults = {
  // Stays in its turn until the file exists.
  async stall(file) {
    while (!existsSync(file)) await sleep(10);
  },
  // Numbered entries, each written in two halves, until the file exists.
  async count(file) {
    let n = 0;
    for (; !existsSync(file); n++) {
      const line = JSON.stringify({ type: "assistant", message: { content: [{ type: "text", text: `${n}` }] } });
      await write(line.slice(0, 20));
      if (n % 5 === 0) await sleep(1);
      await write(line.slice(20) + "\n");
    }
    return `${n}`;
  },
  async replay(file) {
    await write(readFileSync(file));
  },
  async huge(megabytes) {
    const content = [{ type: "tool_result", tool_use_id: "t", content: "x".repeat(Number(megabytes) << 20) }];
    await emit({ type: "user", message: { content } });
  },
  async noise() {
    await write("not json\n");
    await emit({ type: "novelty", n: 1 });
    await write("e".repeat(4 << 20), process.stderr);
  },
  async die() {
    await write("out of memory\n", process.stderr);
    process.exit(3);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { type, uuid, message } = JSON.parse(line);
  if (type !== "user") continue;
  const { text } = message.content.at(-1);
  appendFileSync("received.jsonl", JSON.stringify(text) + "\n");
  for (const state of ["queued", "started"]) await emit({ type: "command_lifecycle", command_uuid: uuid, state });
  await emit({ type: "system", subtype: "init", session_id: "scripted" });
  if (process.env.FORWARD_TO) execFileSync("troupe", ["send", process.env.FORWARD_TO, `${Math.random()}`]);
  const [word, argument] = text.split(" ");
  const result = Object.hasOwn(faults, word) ? ((await faults[word](argument)) ?? "done") : text;
  await say(result);
  await emit({ type: "result", subtype: "success", result, user_message_uuids: [uuid] });
}
