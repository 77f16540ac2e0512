// What the browser tests share: Chromium, a real troupe in a scratch home, and a watched page.
//
// TROUPE_BIN names the binary. Every wait is for a condition, and fails after PATIENCE_MS.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual, promisify } from "node:util";
import { chromium } from "playwright-core";

const PATIENCE_MS = 30_000;
const POLL_MS = 25;

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 780 };

/** Chromium logs these itself when the server refuses it or is away. */
export const UNAUTHORIZED = /status of 401/;
export const UNREACHABLE = /WebSocket connection to .* failed|net::ERR_/;

function troupeBinary() {
  const binary = process.env.TROUPE_BIN;
  assert.ok(binary && existsSync(binary), "set TROUPE_BIN to the path of a troupe binary");
  return path.resolve(binary);
}

function chromiumBinary() {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const binary = folders.map((folder) => path.join(folder, "chromium")).find(existsSync);
  assert.ok(binary, "these tests need `chromium` on PATH");
  return binary;
}

/** Resolves to the first truthy result of `probe`. */
export async function until(what, probe) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const result = await probe();
    if (result) return result;
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
    await pause(POLL_MS);
  }
}

/** Waits until `probe` resolves to `expected`, and shows the difference if it never does. */
export async function becomes(probe, expected) {
  await until("they are equal", async () => isDeepStrictEqual(await probe(), expected)).catch(async () =>
    assert.deepEqual(await probe(), expected),
  );
}

class Rig {
  #browser;
  #binary;
  #contexts = [];
  #errors = [];
  #expected = [];
  #sites = [];
  /** More variables for the CLI. */
  env = {};

  constructor(binary, browser, home) {
    this.#binary = binary;
    this.#browser = browser;
    this.home = home;
    this.troupeHome = path.join(home, "troupe");
  }

  /** Runs the CLI, and resolves to what it printed. */
  async troupe(...args) {
    const env = {
      HOME: this.home,
      PATH: "/usr/bin:/bin",
      SHELL: "/bin/bash",
      ...this.env,
      TROUPE_HOME: this.troupeHome,
    };
    const options = { env, cwd: this.home, timeout: PATIENCE_MS };
    return (await promisify(execFile)(this.#binary, args, options)).stdout.trim();
  }

  async configure(toml) {
    await mkdir(this.troupeHome, { mode: 0o700 });
    await writeFile(path.join(this.troupeHome, "config.toml"), toml);
  }

  async blocks() {
    return JSON.parse(await this.troupe("ls", "--json"));
  }

  async server() {
    return JSON.parse(await readFile(path.join(this.troupeHome, "server.json"), "utf8"));
  }

  /** Calls a method of the API, as the operator unless given a token. Resolves to its result or error. */
  async call(method, params, token) {
    token ??= (await readFile(path.join(this.troupeHome, "token"), "utf8")).trim();
    const response = await fetch(`${(await this.server()).url}/api/v1/commands/${method}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}` },
      body: JSON.stringify(params),
    });
    return response.json();
  }

  /** Serves a web site on loopback, which pages may then load. Resolves to its origin. */
  async site(handler) {
    const server = createServer(handler).listen(0, "127.0.0.1");
    await once(server, "listening");
    const origin = `http://127.0.0.1:${server.address().port}`;
    this.#sites.push({ server, origin });
    return origin;
  }

  /** The link that bare `troupe` prints. */
  async link() {
    const printed = await this.troupe();
    const [link] =
      printed.match(/http:\/\/127\.0\.0\.1:\d+\/#code=\S+/) ?? assert.fail(`no link: ${printed}`);
    return link;
  }

  /** Opens `url` in a browser profile of its own. */
  async visit(url, viewport = DESKTOP, options = {}) {
    const context = await this.#browser.newContext({ viewport, ...options });
    this.#contexts.push(context);
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    page.on("pageerror", (error) => this.#errors.push(error.stack));
    page.on("console", (message) => message.type() === "error" && this.#errors.push(message.text()));
    page.on("request", (request) => {
      const known = [new URL(url).origin, ...this.#sites.map(({ origin }) => origin)];
      if (!known.includes(new URL(request.url()).origin)) this.#errors.push(`loaded ${request.url()}`);
    });
    await page.goto(url);
    return page;
  }

  async signIn(viewport) {
    return this.visit(await this.link(), viewport);
  }

  /** Any other console error fails the test. */
  expectErrors(...patterns) {
    this.#expected.push(...patterns);
  }

  unexpectedErrors() {
    return this.#errors.filter((error) => !this.#expected.some((pattern) => pattern.test(error)));
  }

  /** After a failure: the page's errors, and with TROUPE_SCREENSHOTS, what it showed. */
  async report(name) {
    const [folder, page] = [process.env.TROUPE_SCREENSHOTS, this.#contexts.at(-1)?.pages()[0]];
    for (const error of this.unexpectedErrors()) console.error(`# ${error}`);
    if (folder)
      await page?.screenshot({ path: path.join(folder, `failed-${name.replace(/\W+/g, "-")}.png`) });
  }

  async stop() {
    await Promise.all(this.#contexts.map((context) => context.close()));
    for (const { server } of this.#sites) server.close();
    await this.troupe("server", "stop");
    await rm(this.home, { recursive: true });
  }
}

/** Starts one Chromium for this file, and returns a `test` that hands each body a rig of its own. */
export function browserTests() {
  let browser;
  before(async () => {
    // Playwright's own flags turn off Chromium's background traffic.
    browser = await chromium.launch({ executablePath: chromiumBinary() });
  });
  after(() => browser?.close());
  return (name, body) =>
    test(name, async (t) => {
      const rig = new Rig(troupeBinary(), browser, await mkdtemp(path.join(tmpdir(), "troupe-page-")));
      t.after(() => rig.stop());
      await body(rig, t).catch(async (error) => {
        await rig.report(name);
        throw error;
      });
      assert.deepEqual(rig.unexpectedErrors(), []);
    });
}
