// An agent named `bot`: the scripted provider of the black-box tests, which answers a message with its text.

import { appendFile, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { until } from "./rig.js";

const SCRIPT = path.join(import.meta.dirname, "../blackbox/stand_in.js");

// Frames of its output, for `emit`.
export const part = (role, content) => ({ type: role, message: { content: [content] } });
export const toolCall = (id, name, input) => part("assistant", { type: "tool_use", id, name, input });
export const toolResult = (id, content) => part("user", { type: "tool_result", tool_use_id: id, content });

export const messageBox = (page) => page.getByRole("textbox", { name: "Message bot" });

/** Call it before anything starts the server. `args` go to `troupe agent`. */
export async function startBot(rig, ...args) {
  // Lines appended to this file join the script's output, so a test decides when a frame is sent.
  const frames = path.join(rig.home, "frames.jsonl");
  await writeFile(frames, "");
  const line = [
    "-c",
    '[ $TROUPE_AGENT_ID != bot ] || tail -f -n +1 "$0" & exec "$1" "$2"',
    frames,
    process.execPath,
    SCRIPT,
  ];
  await rig.configure(
    `[providers.stand-in]\ncontroller = "persistent"\ncommand = "/bin/sh"\nargs = ${JSON.stringify(line)}\n`,
  );
  await rig.troupe("agent", "stand-in", "--name", "bot", ...args);
  const token = await until("the agent has a token", async () => {
    const { shellprocpid: pid } = (await rig.call("block.get", { blockid: "bot" })).status;
    return (
      pid && (await readFile(`/proc/${pid}/environ`, "utf8")).match(/(?:^|\0)TROUPE_TOKEN=([^\0]+)/)?.[1]
    );
  });
  return {
    call: (method, params) => rig.call(method, params, token),
    /** Ends the turn that the message `stall go` began. */
    endStall: () => writeFile(path.join(rig.home, "go"), ""),
    emit: (frame) => appendFile(frames, `${JSON.stringify(frame)}\n`),
    type: (text) => rig.call("controllerinput", { blockid: "bot-shell", text }, token),
  };
}
