// Tells what a process asks of the world: files, folders, other programs and the network.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

/**
 * `module` is a file that Node's loader has read, `below` all that is in a folder, and `tree` anything that may have read any file.
 * @typedef {"file" | "absent" | "folder" | "below" | "module" | "tree" | "network"} Kind
 * @typedef {(kind: Kind, name: string) => void} Listener
 */

const { existsSync } = fs;
const OWN_FOLDER = path.join(__dirname, "..", "..");
const PLUMBING = /^node:(internal\/)?(fs|util)|[\\/](graceful-fs|node_modules[\\/]rtp)[\\/]/;
const LOADER = /^node:internal\/(modules|source_map)/;
/** They read and compile code for a test, which then depends on the code itself. */
const TOOLS = /[\\/](jest-(runtime|runner|resolve|haste-map|message-util)|@jest[\\/]transform|source-map-support|tsx[\\/]dist)[\\/]/;
/** tsx compiles in another process, and Jest finds modules with a native library. */
const TOOLS_HELPERS = /[\\/](tsx[\\/]dist|@unrs)[\\/]/;

let isMuted = false;
/** @type {Set<string>} What the process has written itself. */
const written = new Set();

/**
 * Calls `action` with the arguments of each call of `owner[name]`, which keeps its name and its properties.
 * @param {any} owner
 * @param {string} name
 * @param {(words: any[]) => void} action
 */
function tap(owner, name, action) {
  const note = (/** @type {any[]} */ words) => isMuted || muted(() => action(words), true);
  if (typeof owner[name] === "function") {
    owner[name] = new Proxy(owner[name], {
      apply: (target, self, words) => (note(words), Reflect.apply(target, self, words)),
      construct: (target, words, subclass) => (note(words), Reflect.construct(target, words, subclass)),
    });
  }
}

/**
 * Does something of which nothing is noted.
 * @template T
 * @param {() => T} action
 * @param {boolean} [hidesErrors]
 */
function muted(action, hidesErrors) {
  const wasMuted = isMuted;
  isMuted = true;
  try {
    return action();
  } catch (error) {
    if (!hidesErrors) {
      throw error;
    }
  } finally {
    isMuted = wasMuted;
  }
}

/** The files of the functions that are running, the innermost first. */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { stackTraceLimit: 16, prepareStackTrace: (/** @type {Error} */ _, /** @type {unknown} */ frames) => frames });
  const frames = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return frames.map((frame) => frame.getFileName() ?? "").filter((file) => file && !PLUMBING.test(file));
}

/**
 * Whether a script's name is that of a file of the project. Vite runs the project's settings from `.vite-temp`.
 * @param {string} name
 */
function isOwn(name) {
  return (path.isAbsolute(name) || name.startsWith("file:")) && !/[\\/]node_modules[\\/](?!\.vite-temp)/.test(name);
}

/** @param {unknown} place A path, a URL or a file descriptor. */
function absolute(place) {
  if (typeof place === "string" || ArrayBuffer.isView(place)) {
    return path.resolve(String(place));
  }
  return typeof place === "object" && place && "href" in place ? fileURLToPath(String(place.href)) : undefined;
}

/**
 * @param {Listener} listener
 * @param {() => boolean} isInTest Outside tests, the runner is the one that looks for files and starts programs, unless
 * code of the project has asked for it.
 */
function watchReads(listener, isInTest) {
  const isAsked = (/** @type {string[]} */ stack) => (isInTest() ? !TOOLS.test(stack[0]) : stack.some(isOwn));
  /** @type {(names: string[], kind: Kind, isContent?: boolean) => void} */
  const onPaths = (names, kind, isContent) => {
    const action = (/** @type {any[]} */ [place, options]) => {
      const file = absolute(place);
      const isForWriting = names[0] === "open" && /^[wa]/.test(options);
      if (!file || isForWriting || file.startsWith(OWN_FOLDER) || written.has(file)) {
        return;
      }
      // Finding the caller is slow, and a package counts whoever has asked for it.
      if (isInTest() && !isOwn(file)) {
        return listener("file", file);
      }
      const stack = callers();
      if (LOADER.test(stack[0])) {
        return isContent ? listener("module", file) : undefined;
      }
      // A plugin of the runner may put any file into the code that it compiles.
      if (isAsked(stack) || (isContent && !TOOLS.test(stack[0]))) {
        listener(!existsSync(file) ? "absent" : options?.recursive ? "below" : kind, file);
      }
    };
    names.forEach((name) => [tap(fs, name, action), tap(fs, `${name}Sync`, action), tap(fs.promises, name, action)]);
  };
  onPaths(["readFile", "createReadStream", "openAsBlob", "copyFile", "link"], "file", true);
  onPaths(["cp"], "below", true);
  onPaths(["open"], "file", true);
  onPaths(["access", "exists", "stat", "lstat", "readlink", "realpath"], "file");
  onPaths(["readdir", "opendir"], "folder");
  // A link may lie in the temporary folder, where reads do not count.
  for (const [owner, name] of /** @type {const} */ ([[fs, "symlink"], [fs, "symlinkSync"], [fs.promises, "symlink"]])) {
    tap(owner, name, ([target, link]) => isInTest() && listener("below", path.resolve(`${absolute(link)}`, "..", `${target}`)));
  }
  tap(process, "loadEnvFile", ([file = ".env"]) => listener("file", absolute(file) ?? ""));
  for (const [owner, name] of /** @type {const} */ ([[fs, "writeFile"], [fs, "writeFileSync"], [fs.promises, "writeFile"]])) {
    tap(owner, name, ([place, , options]) => options?.flag || written.add(absolute(place) ?? ""));
  }

  const onAnything = (/** @type {any} */ owner, /** @type {string[]} */ names) =>
    names.forEach((name) => tap(owner, name, ([, library]) => {
      const stack = callers();
      const isOfTool = [...stack, name === "dlopen" ? library : ""].some((file) => TOOLS_HELPERS.test(file));
      if (isAsked(stack) && !isOfTool) {
        listener("tree", name);
      }
    }));
  onAnything(fs, ["glob", "globSync"]);
  onAnything(fs.promises, ["glob"]);
  onAnything(childProcess.ChildProcess.prototype, ["spawn"]);
  onAnything(childProcess, ["spawnSync", "execSync", "execFileSync"]);
  onAnything(require("node:worker_threads"), ["Worker"]);
  onAnything(process, ["dlopen"]);

  tap(require("node:net").Socket.prototype, "connect", (words) => {
    const [first, second] = Array.isArray(words[0]) ? words[0] : words;
    const host = typeof first === "object" ? !first.path && first.host : second;
    if (typeof host === "string" && host && (isInTest() || callers().some(isOwn))) {
      listener("network", host);
    }
  });
  syncBuiltinESMExports();
}

module.exports = { isOwn, muted, tap, watchReads };
