// Checks the frames in ./sent against a published schema, and prints the method of each.
// ./heard has the agent's side, which says what a response is to.
import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";

const modules = realpathSync(`${homedir()}/bin/codex`).replace(/(node_modules)\/.*/, "$1");
const require = createRequire(`${modules}/`);
const frames = (file) => readFileSync(file, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const options = { strict: false, validateFormats: false };

function codex() {
  execFileSync("codex", ["app-server", "generate-json-schema", "--out", "schema"]);
  const responses = {
    "item/commandExecution/requestApproval": "CommandExecutionRequestApprovalResponse",
    "mcpServer/elicitation/request": "McpServerElicitationRequestResponse",
  };
  const Ajv = require("ajv");
  const load = (name) => new Ajv(options).compile(JSON.parse(readFileSync(`schema/${name}.json`, "utf8")));
  const [request, notification] = [load("ClientRequest"), load("ClientNotification")];
  return (frame, method) =>
    frame.method ? ["id" in frame ? request : notification, frame] : [load(responses[method]), frame.result];
}

function acp() {
  const { $defs } = JSON.parse(readFileSync(`${modules}/@agentclientprotocol/sdk/schema/v1/schema.json`, "utf8"));
  const Ajv = require("ajv/dist/2020");
  const ajv = new Ajv(options).addSchema({ $defs }, "acp");
  return (frame, method) => {
    if (frame.jsonrpc !== "2.0") throw new Error(`not JSON-RPC 2.0: ${JSON.stringify(frame)}`);
    const fits = (name) => $defs[name]["x-method"] === method && name.endsWith("Response") === !frame.method;
    return [ajv.getSchema(`acp#/$defs/${Object.keys($defs).find(fits)}`), frame.params ?? frame.result];
  };
}

const schemaOf = { codex, acp }[process.argv[2]]();
const asked = frames("heard").filter((frame) => frame.method && "id" in frame);
for (const frame of frames("sent")) {
  const method = frame.method ?? asked.splice(asked.findIndex(({ id }) => id === frame.id), 1)[0].method;
  const [validate, value] = schemaOf(frame, method);
  if (!validate(value)) throw new Error(`${JSON.stringify(frame)}: ${JSON.stringify(validate.errors.slice(0, 5))}`);
  console.log(method);
}
