// Records what each test file loads, runs and reads, and what the runner's own process does. It changes no code: V8 says
// which functions ran, and rtp finds them in the source. A file that leaves no record is never skipped.
"use strict";

const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const vm = require("node:vm");
const { isOwn, muted, tap, watchReads } = require("./reads.cjs");

/** @import { Profiler } from "node:inspector" */

// Tests may replace these.
const { stringify } = JSON;
const { hrtime, memoryUsage, pid, ppid } = process;
const FOLDER = path.join(__dirname, "..", "..", "records");
/** rtp leaves this file if it wants lines, which cost more than functions. */
const WANTS_LINES = existsSync(path.join(FOLDER, "lines"));
const SETTINGS_OPTION = /^(-c|--config|--env-file(-if-exists)?|--experimental-config-file)$/;
/** While V8 counts, it keeps the modules of earlier test files. It starts anew, which is slow, once they take this much. */
const MOST_GROWTH = 256 << 20;

/** What is known of the tests that have run since the process last had no module of the project. */
class Notes {
  /** @type {Set<string>} */
  reads = new Set();
  /** @type {Map<string, Set<string>>} The code that was compiled under each name. */
  compiled = new Map();
  /** @type {Map<string, { url: string, length: number, called: Map<string, boolean> }>} By V8's number of the script. */
  scripts = new Map();
  /** @type {Set<string>} Functions that were turned into text, and may have run elsewhere. */
  texts = new Set();
}

/** The process of `node --test` itself has no inspector. */
const session = muted(() => {
  const session = new (require("node:inspector").Session)();
  session.connect();
  return session;
}, true);
const ofRunner = new Set();
/** @type {Notes | undefined} */
let notes;
let hasCoverage = false;
/** @type {number | undefined} The size of the heap when V8 began to count. */
let heapAtStart;
/** A library stays loaded, whichever test has loaded it. */
let hasAddon = false;
/** @type {((name: string) => void) | undefined} */
let onCompile;

/** @type {(method: string, words?: object) => any} Within one thread, the answer comes at once. */
function post(method, words) {
  let answer;
  session?.post(method, words, (error, result) => (answer = error ? undefined : result));
  return answer;
}

/** @param {(name: string) => void} [listener] Is called before a file of the project is compiled. */
function watch(listener) {
  onCompile = listener;
  watchReads((kind, name) => {
    hasAddon ||= name === "dlopen" && Boolean(notes);
    (notes?.reads ?? ofRunner).add(`${kind}:${name}`);
  }, () => Boolean(notes));
  const compiles = (/** @type {string} */ code, /** @type {any} */ options) => {
    const name = typeof options === "string" ? options : (options?.filename ?? options?.identifier);
    if (typeof name === "string" && (path.isAbsolute(name) || name.startsWith("file:"))) {
      onCompile?.(name);
      notes?.compiled.set(name, (notes.compiled.get(name) ?? new Set()).add(isOwn(name) ? code : ""));
    }
  };
  ["Script", "SourceTextModule", "runInThisContext"].forEach((name) => tap(vm, name, ([code, options]) => compiles(code, options)));
  tap(vm, "compileFunction", ([code, , options]) => compiles(code, options));
  tap(Module.prototype, "_compile", ([code, name]) => isOwn(name) && notes && compiles(code, name));
  Module.syncBuiltinESMExports();
}

/**
 * Begins to note what tests do, unless that has begun.
 * @param {boolean} isCoverageTaken V8 keeps one set of counts, so rtp goes by whole files where the project takes them.
 * @param {{ Function: FunctionConstructor }} realm The tests' global object.
 */
function begin(isCoverageTaken, realm) {
  if (notes || !session) {
    return;
  }
  const { texts } = (notes = new Notes());
  hasCoverage = !isCoverageTaken && !process.env.NODE_V8_COVERAGE;
  if (hasCoverage && heapAtStart === undefined) {
    // Otherwise V8 reports a function once, though later realms run it again. Counts of calls alone stop its optimiser.
    const countsBlocks = WANTS_LINES || realm !== globalThis;
    post("Profiler.enable");
    post("Profiler.startPreciseCoverage", { callCount: countsBlocks, detailed: countsBlocks });
    heapAtStart = memoryUsage().heapUsed;
  }
  realm.Function.prototype.toString = new Proxy(realm.Function.prototype.toString, {
    apply(toString, self) {
      const text = Reflect.apply(toString, self, []);
      texts.add(text);
      return text;
    },
  });
}

/** The name of every script that the process has, by its number. It leaves the debugger on. */
function allScripts() {
  /** @type {Map<string, string>} */
  const scripts = new Map();
  session?.on("Debugger.scriptParsed", ({ params }) => scripts.set(params.scriptId, params.url));
  post("Debugger.enable");
  session?.removeAllListeners();
  return scripts;
}

/** @param {string} name */
function fileOf(name) {
  return name.startsWith("file:") ? fileURLToPath(name) + new URL(name).search : name;
}

/**
 * The code of a script, if it can be told.
 * @param {Notes} notes
 * @param {string} scriptId
 * @param {{ url: string, length: number }} script
 * @returns {string | undefined}
 */
function codeOf({ compiled }, scriptId, { url, length }) {
  const versions = [...(compiled.get(url) ?? compiled.get(fileOf(url)) ?? [muted(() => readFileSync(fileOf(url), "utf8"), true)])];
  const fitting = versions.filter((code) => code?.length === length);
  return fitting.length === 1 ? fitting[0] : post("Debugger.enable") && post("Debugger.getScriptSource", { scriptId })?.scriptSource;
}

/**
 * The ranges of the functions that never ran.
 * @param {Map<string, boolean>} called
 * @param {string} code
 * @param {Set<string>} texts
 */
function unrun(called, code, texts) {
  const lengths = new Set([...texts].map((text) => text.length));
  const classes = [...texts].filter((text) => text.startsWith("class") && code.includes(text));
  const ranges = [...called].filter(([, wasCalled]) => !wasCalled).map(([range]) => range.split(" ").map(Number));
  const isText = (/** @type {string} */ own) => (lengths.has(own.length) && texts.has(own)) || classes.some((it) => it.includes(own));
  return ranges.filter(([start, end]) => !isText(code.slice(start, end)));
}

/**
 * Takes V8's counts, and returns each script of the project that it has seen from its start.
 * @param {Notes} notes
 */
function takeScripts(notes) {
  /** @type {Profiler.ScriptCoverage[]} */
  const taken = post("Profiler.takePreciseCoverage").result;
  /** @type {Map<string, number[][]>} */
  const blocks = new Map();
  for (const { scriptId, url, functions } of taken) {
    const { startOffset, endOffset, count } = functions[0].ranges[0];
    const isNew = startOffset === 0 && count > 0 && !functions[0].functionName && !notes.scripts.has(scriptId);
    if (isNew && isOwn(url)) {
      notes.scripts.set(scriptId, { url, length: endOffset, called: new Map() });
    } else if (!notes.scripts.has(scriptId)) {
      notes.reads.add(`${isOwn(url) ? "uncounted" : "module"}:${fileOf(url)}`);
    }
    const called = notes.scripts.get(scriptId)?.called;
    // V8 makes up a function of a class's fields, whose range is that of the whole class.
    const real = called ? functions.filter((it) => !it.functionName.startsWith("<")) : [];
    for (const { startOffset, endOffset, count } of real.map((it) => it.ranges[0])) {
      called?.set(`${startOffset} ${endOffset}`, called.get(`${startOffset} ${endOffset}`) || count > 0);
    }
    blocks.set(scriptId, WANTS_LINES ? real.flatMap((it) => it.ranges).map((it) => [it.startOffset, it.endOffset, it.count]) : []);
  }
  return [...notes.scripts].map(([scriptId, script]) => {
    const code = codeOf(notes, scriptId, script) ?? "";
    const name = `${require("node:crypto").createHash("sha1").update(code).digest("hex")}.js`;
    muted(() => writeFileSync(path.join(FOLDER, name), code, { flag: "wx" }), true);
    return { file: fileOf(script.url), code: name, unrun: unrun(script.called, code, notes.texts), blocks: blocks.get(scriptId) };
  });
}

/**
 * @param {{ file?: string, scripts?: object[] }} record
 * @param {Iterable<string>} reads
 * @param {Iterable<string>} modules
 */
function write(record, reads, modules) {
  const loaded = [...modules, ...Object.keys(require.cache)].map((name) => `module:${fileOf(name)}`);
  // A package counts as a whole.
  const short = [...reads, ...loaded].map((read) => read.replace(/^(.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+).*/, "$1"));
  const text = stringify({ ...record, pid, ppid, reads: [...new Set(short)] });
  writeFileSync(path.join(FOLDER, `${pid}-${hrtime.bigint()}.json`), text, { flag: "wx" });
}

/**
 * Writes the record of a test file.
 * @param {string} file
 * @param {Iterable<string>} modules Further files that it has loaded.
 * @param {boolean} forgets Whether the next file will load its modules anew.
 */
function end(file, modules, forgets) {
  const own = notes;
  muted(() => {
    if (own) {
      const [scripts, others] = hasCoverage ? [takeScripts(own), []] : [[], allScripts().values()];
      const isNative = hasAddon || /** @type {any} */ (process).moduleLoadList.includes("NativeModule sqlite");
      write({ file, scripts }, [...own.reads, ...ofRunner, ...(isNative ? ["tree:native code"] : [])], [...modules, ...own.compiled.keys(), ...others]);
    }
  }, true);
  post("Debugger.disable");
  notes = forgets ? undefined : notes;
  if (forgets && memoryUsage().heapUsed > (heapAtStart ?? Infinity) + MOST_GROWTH) {
    post("Profiler.stopPreciseCoverage");
    heapAtStart = undefined;
  }
}

/**
 * Writes the record of the runner's own process, which counts for every test.
 * @param {Iterable<string>} modules
 */
function endRunner(modules) {
  // These were read before the hook could see it.
  const words = [...process.execArgv, ...process.argv].flatMap((word) => word.split("="));
  const named = words.filter((word, at) => SETTINGS_OPTION.test(words[at - 1]) && !word.startsWith("{"));
  named.forEach((word) => ofRunner.add(`${muted(() => existsSync(word)) ? "file" : "absent"}:${path.resolve(word)}`));
  muted(() => write({}, ofRunner, [...modules, ...allScripts().values()]), true);
  post("Debugger.disable");
  ofRunner.clear();
}

module.exports = { begin, end, endRunner, watch };
