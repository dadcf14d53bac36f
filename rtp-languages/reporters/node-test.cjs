// Steers `node --test`. Its own process orders the files, and the process of each file skips and reports its tests.
// node:test has no interface for either, so this wraps methods of its class `Test`, as Node 20 to 24 have them.
"use strict";

const { createHook, executionAsyncResource } = require("node:async_hooks");
const path = require("node:path");
const { inspect, parseArgs } = require("node:util");
const { IS_RECORDED, answerIn, arrange, attempt, choose, isLeftOut, isStopped, leave, send, settle } = require("./channel.cjs");

/** @import { Plan } from "./channel.cjs" */
/** @typedef {any} Test */

const LEFT_OUT = "left out by rtp";
const major = parseInt(process.versions.node);

/**
 * Calls `action` with the root of the tests, while its constructor is still running.
 * @param {(root: Test) => void} action
 */
function onRoot(action) {
  const hook = createHook({
    init(_id, type, _trigger, root) {
      if (type === "Test") {
        hook.disable();
        attempt(() => action(root));
      }
    },
  }).enable();
}

/**
 * Calls `action` before each call of `owner[method]`.
 * @param {any} owner
 * @param {string} method
 * @param {(test: Test, word: any) => void} action
 */
function before(owner, method, action) {
  const original = owner[method];
  owner[method] = function (/** @type {unknown[]} */ ...words) {
    attempt(() => action(this, words[0]));
    return original.apply(this, words);
  };
}

/** @param {Test} test */
function skip(test) {
  Object.assign(test, { fn: () => {}, skipped: true, message: LEFT_OUT, expectedAssertions: undefined });
}

/** @param {string} name */
function option(name) {
  const options = { [name]: /** @type {const} */ ({ type: "string", multiple: true }) };
  return /** @type {string[]} */ (parseArgs({ args: process.execArgv, options, strict: false }).values[name] ?? []);
}

/** The project's own filter of names, which may match any one of a test's titles, or all of them together. */
function ownFilter() {
  const toPattern = (/** @type {string} */ text) => {
    const [, source = text, flags] = /^\/(.*)\/([a-z]*)$/.exec(text) ?? [];
    return new RegExp(source, flags);
  };
  const [wanted, unwanted] = [option("test-name-pattern").map(toPattern), option("test-skip-pattern").map(toPattern)];
  const matches = (/** @type {RegExp[]} */ patterns, /** @type {string[]} */ titles) =>
    [...titles, titles.join(" ")].some((title) => patterns.some((pattern) => title.match(pattern)));
  const isSelected = (/** @type {string[]} */ titles) =>
    (wanted.length === 0 || matches(wanted, titles)) && !matches(unwanted, titles);
  return wanted.length + unwanted.length > 0 ? isSelected : undefined;
}

function wakeInRunner() {
  const once = process.execArgv.filter((word) => word !== "--watch");
  if (once.length < process.execArgv.length) {
    // Node has read its options already.
    const words = [...once, ...process.argv.slice(1)];
    process.exit(require("node:child_process").spawnSync(process.execPath, words, { stdio: "inherit" }).status ?? 1);
  }
  process.once("exit", () => send({ event: "done" }));
  /** @type {Test} */
  const running = executionAsyncResource();
  if (major < 20) {
    leave();
  } else if (running.root === running) {
    // Without isolation the files are loaded into this process, in Node's order, and nothing tells which they are.
    leave();
    watchTests(Object.getPrototypeOf(running), (test) => test.entryFile ?? test.loc?.file, planByFile());
  } else {
    if (IS_RECORDED) {
      require("./record.cjs").watch();
    }
    onRoot(holdFiles);
  }
}

/** Asks for the plan of each file when its first test starts. */
function planByFile() {
  /** @type {Map<string, Plan | undefined>} */
  const plans = new Map();
  return (/** @type {string} */ file) => {
    if (!plans.has(file)) {
      plans.set(file, choose("node", [file], ownFilter()));
    }
    return plans.get(file);
  };
}

/**
 * Node makes a test of each file and starts it, all in one loop. Here they start only after that loop.
 * @param {Test} root
 */
function holdFiles(root) {
  const { createSubtest } = root;
  /** @type {Map<Test, (ended: unknown) => void>} */
  const held = new Map();
  root.createSubtest = (/** @type {unknown[]} */ ...words) => {
    const file = createSubtest.apply(root, words);
    if (file.addToReport) {
      file.start = () => new Promise((resolve) => held.set(file, resolve));
      if (root.subtests.length === 1) {
        queueMicrotask(release);
      }
    }
    return file;
  };
  function release() {
    delete root.createSubtest;
    attempt(() => steerFiles(root));
    for (const file of root.subtests) {
      delete file.start;
      held.get(file)?.(file.start());
    }
    held.forEach((resolve) => resolve(undefined));
  }
}

/** @param {Test} root */
function steerFiles(root) {
  const fileOf = (/** @type {Test} */ file) => path.resolve(file.name);
  const plan = choose("node", root.subtests.map(fileOf), ownFilter());
  if (!plan) {
    return;
  }
  process.env.RTP_NODE_TEST_PLAN = plan.name;
  if (IS_RECORDED) {
    require("./record.cjs").endRunner([]);
  }
  // One file at a time, in the order of their names, is something that a suite can rely on.
  const isSerial = option("test-concurrency").at(-1) === "1";
  if (plan.workers && !isSerial) {
    root.concurrency = plan.workers;
  }
  if (plan.isPartial) {
    waiveFloor(root);
  }
  // Node would wait for ever without any file, so one stays and is skipped.
  root.subtests = plan.files.length > 0 ? arrange(plan, root.subtests, fileOf, isSerial) : root.subtests.slice(0, 1);
  root.subtests.forEach((/** @type {Test} */ file, /** @type {number} */ place) => {
    // Node reports the files by these numbers, and waits for each in turn.
    file["childNumber" in file ? "childNumber" : "testNumber"] = place + 1;
    watchFile(file, fileOf(file), plan);
  });
}

/** @param {Test} root */
function waiveFloor({ config }) {
  if (config?.lineCoverage || config?.branchCoverage || config?.functionCoverage) {
    Object.assign(config, { lineCoverage: 0, branchCoverage: 0, functionCoverage: 0 });
    send({ event: "floor" });
  }
}

/**
 * Reports what a file's process cannot: that it died, or that it is a script without tests.
 * @param {Test} test
 * @param {string} file
 * @param {Plan} plan
 */
function watchFile(test, file, plan) {
  let [printed, hasTests] = ["", false];
  before(test, "run", () => {
    send({ event: "open", file });
    if (isStopped() || plan.files.length === 0) {
      skip(test);
      waiveFloor(test.root);
    }
  });
  before(test, "addToReport", (_, { type, data }) => {
    hasTests ||= type === "test:pass" || type === "test:fail";
    if (type === "test:stderr" || (type === "test:diagnostic" && !/^\w+ [\d.]+$/.test(data.message))) {
      printed = `${printed}${data.message.trimEnd()}\n`.slice(-20000);
    }
  });
  before(test, "postRun", () => {
    send({ event: "close", file });
    if (test.error && test.error.failureType !== "subtestsFailed") {
      send({ event: "broken", file, ...account(test.error, printed) });
      settle(plan);
    } else if (!hasTests && !test.skipped && !test.error && !(file in plan.patterns) && !ownFilter()) {
      send({ event: "test", file, outcome: "passed", seconds: Number(process.hrtime.bigint() - test.startTime) / 1e9 });
    }
  });
}

/** @param {string} name The file with the plan. */
function wakeInFile(name) {
  leave();
  const [plan, file] = [answerIn(name), path.resolve(process.argv[1])];
  onRoot((root) => watchTests(Object.getPrototypeOf(root), () => file, () => plan));
  if (IS_RECORDED) {
    const { begin, end, watch } = require("./record.cjs");
    watch();
    begin(false, globalThis);
    // A test may check something as its process ends, so this comes after every listener.
    const emit = process.emit;
    process.emit = /** @type {any} */ (function (/** @type {any[]} */ ...words) {
      const hadListeners = Reflect.apply(emit, process, words);
      return words[0] === "exit" ? (end(file, [], true), hadListeners) : hadListeners;
    });
  }
}

/**
 * @param {any} prototype That of `Test`, from which a suite inherits all but `run`.
 * @param {(test: Test) => string} fileOf
 * @param {(file: string) => Plan | undefined} planFor
 */
function watchTests(prototype, fileOf, planFor) {
  const isSuite = (/** @type {Test} */ test) => test.reportedType === "suite";
  const placeOf = (/** @type {Test} */ test) => {
    const names = [];
    for (let named = test; named.parent; named = named.parent) {
      names.unshift(named.name);
    }
    return { file: fileOf(test), names, line: test.loc?.line };
  };
  before(prototype, "run", (test) => {
    if (!test.parent) {
      return;
    }
    const place = placeOf(test);
    const plan = planFor(place.file);
    // Node writes a file of snapshots anew, with only those of the tests that ran. A subtest runs with its parent.
    const maySkip = plan && !test.config?.updateSnapshots && (!test.parent.parent || isSuite(test.parent));
    if (maySkip && (isStopped() || !plan.files.includes(place.file) || isLeftOut(plan, place.file, place.names))) {
      skip(test);
    } else if (!test.skipped) {
      send({ event: "start", ...place });
    }
  });
  before(prototype, "report", (test) => {
    const place = placeOf(test);
    const error = test.passed || test.isTodo ? undefined : test.error;
    if (isSuite(test) && error && error.failureType !== "subtestsFailed") {
      send({ event: "broken", file: place.file, ...account(error, "") });
    } else if (!isSuite(test) && test.message !== LEFT_OUT) {
      const outcome = error ? "failed" : test.skipped || test.isTodo ? "skipped" : "passed";
      send({ event: "test", ...place, outcome, seconds: test.duration() / 1000, ...(error ? account(error, "") : {}) });
    }
    const plan = error && planFor(place.file);
    if (plan) {
      settle(plan);
    }
  });
}

/**
 * @param {Error} error
 * @param {string} printed What the file's process wrote to standard error.
 */
function account(error, printed) {
  const cause = error.cause instanceof Error ? error.cause : error;
  const lines = inspect(error.cause ?? error, { depth: 2 }).split("\n");
  const details = lines.filter((line) => !/^\s+at .*(node:|node-test\.cjs)/.test(line)).join("\n");
  return { message: String(cause.message), details: `${printed}\n${details}` };
}

module.exports = { wakeInFile, wakeInRunner };
