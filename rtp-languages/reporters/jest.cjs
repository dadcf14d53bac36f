// Steers Jest 27 to 30, by wrapping the method that is given the selected files.
"use strict";

const { createRequire } = require("node:module");
const { stripVTControlCharacters } = require("node:util");
const { IS_RECORDED, arrange, attempt, choose, isLeftOut, isStopped, leave, send, settle } = require("./channel.cjs");

/** @import { AssertionResult, Test, TestResult } from "@jest/test-result" */
/** @import { Plan } from "./channel.cjs" */

/** @type {Set<unknown>} */
const wrapped = new Set();
/** Whether the project holds Jest to one process. */
let isInBand = false;
/** @type {((file: string) => string | undefined) | undefined} */
let patternFor;

/**
 * Replaces `owner[method]`, once.
 * @param {any} owner
 * @param {string} method
 * @param {(original: Function) => Function} wrapper
 */
function wrap(owner, method, wrapper) {
  if (typeof owner[method] === "function" && !wrapped.has(owner[method])) {
    owner[method] = wrapper(owner[method]);
    wrapped.add(owner[method]);
  }
}

/**
 * @param {any} config The module `jest-config`.
 * @param {string} from The file of `@jest/core` that has loaded it.
 */
function wake(config, from) {
  wrap(config, "readConfigs", (readConfigs) => async (/** @type {any} */ argv, /** @type {unknown[]} */ ...rest) => {
    leave();
    if (IS_RECORDED) {
      attempt(() => require("./record-jest.cjs"));
    }
    Object.assign(argv, { watch: false, watchAll: false, testLocationInResults: true });
    isInBand = Boolean(argv.runInBand) || String(argv.maxWorkers) === "1";
    const read = await readConfigs(argv, ...rest);
    await steer(createRequire(from), read.globalConfig).catch(() => {});
    return read;
  });
}

/**
 * @param {NodeJS.Require} load
 * @param {object} config
 */
async function steer(load, config) {
  // Jest exports no class of its scheduler, only a function that makes one.
  const silent = { ...config, reporters: [], collectCoverage: false, notify: false };
  const scheduler = await load("@jest/core").createTestScheduler(silent, {}, {});
  const { Worker } = createRequire(load.resolve("jest-runner"))("jest-worker");
  // Jest has one pattern for all files, so each worker's call gets the settings for its file.
  wrap(Worker.prototype, "_callFunctionWithArgs", (call) =>
    /** @this {unknown} */
    function (/** @type {string} */ method, /** @type {any[]} */ ...words) {
      if (patternFor && words[0]?.globalConfig && method === "worker") {
        const testNamePattern = patternFor(words[0].path);
        words[0] = { ...words[0], globalConfig: { ...words[0].globalConfig, testNamePattern } };
      }
      return call.call(this, method, ...words);
    },
  );
  wrap(Object.getPrototypeOf(scheduler), "scheduleTests", (schedule) =>
    /** @this {any} */
    function (/** @type {Test[]} */ tests, /** @type {any} */ watcher) {
      const reporter = attempt(() => prepare(this, tests, watcher));
      return schedule.call(this, reporter?.tests ?? tests, watcher);
    },
  );
}

/**
 * @param {any} scheduler
 * @param {Test[]} tests
 * @param {{ isInterrupted(): boolean }} watcher
 */
function prepare(scheduler, tests, watcher) {
  const config = { ...scheduler._globalConfig };
  /** @type {string | undefined} */
  const own = config.testNamePattern;
  const isSelected = own ? (/** @type {string[]} */ titles) => new RegExp(own, "i").test(titles.join(" ")) : undefined;
  const plan = choose("jest", tests.map((test) => test.path), isSelected);
  if (!plan) {
    return undefined;
  }
  if (plan.workers && !isInBand) {
    config.maxWorkers = plan.workers;
  }
  if (plan.isPartial) {
    waiveFloor(config);
  }
  if (IS_RECORDED) {
    recordWorkers();
  }
  patternFor = (file) => (file in plan.patterns ? `^(?=[^]*?(?:${own ?? ""}))${plan.patterns[file]}` : own);
  const hasOwnOrder = !/@jest[\\/]test-sequencer[\\/]/.test(config.testSequencer);
  const reporter = new Reporter(plan, config, arrange(plan, tests, (test) => test.path, hasOwnOrder));
  // Jest's own way to interrupt kills its workers. This one lets the files that have begun come to their end.
  const isInterrupted = watcher.isInterrupted.bind(watcher);
  watcher.isInterrupted = () => reporter.isStopped || isInterrupted();
  scheduler._globalConfig = config;
  scheduler.addReporter(reporter);
  return reporter;
}

/** The settings and the global set-up have been loaded by now, and no test has. */
function recordWorkers() {
  require("./record.cjs").endRunner([]);
  wrap(require("node:child_process"), "fork", (fork) => (/** @type {any[]} */ ...words) => {
    if (/jest-worker.*processChild/.test(words[0]) && words[2]?.execArgv) {
      words[2] = { ...words[2], execArgv: [...words[2].execArgv, `--require=${require.resolve("./record-jest.cjs")}`] };
    }
    return fork(...words);
  });
}

/** @param {{ collectCoverage: boolean, coverageThreshold?: Record<string, unknown> }} config */
function waiveFloor({ collectCoverage, coverageThreshold }) {
  // Jest's reporter has a frozen copy of the settings, which shares this object.
  for (const group of Object.keys((collectCoverage && coverageThreshold) || {})) {
    delete coverageThreshold?.[group];
    send({ event: "floor" });
  }
}

/** @param {string[]} messages */
function account(messages) {
  const lines = stripVTControlCharacters(messages.join("\n\n")).split("\n");
  const details = lines.filter((line) => !/^\s+at .*(node_modules|node:|<anonymous>\))/.test(line)).join("\n");
  const message = details.split(/\n\s+at /)[0].replace(/^\s*● Test suite failed to run/, "");
  return { message: message.trim(), details };
}

/** Reports a file's tests when it is over, since until then Jest may try a failed one again. */
class Reporter {
  /**
   * @param {Plan} plan
   * @param {any} config The scheduler's settings, which a file that runs in this process gets too.
   * @param {Test[]} tests
   */
  constructor(plan, config, tests) {
    this.plan = plan;
    this.config = config;
    this.tests = tests;
    this.ownPattern = config.testNamePattern;
    this.isStopped = isStopped();
  }

  /** @param {Test} test */
  onTestFileStart(test) {
    this.config.testNamePattern = patternFor?.(test.path);
    send({ event: "open", file: test.path });
  }

  /**
   * @param {Test} test
   * @param {Pick<AssertionResult, "ancestorTitles" | "title">} started
   */
  onTestCaseStart(test, { ancestorTitles, title }) {
    send({ event: "start", file: test.path, names: [...ancestorTitles, title] });
  }

  /**
   * @param {Test} test
   * @param {AssertionResult} result
   */
  onTestCaseResult(test, { ancestorTitles, title }) {
    send({ event: "end", file: test.path, names: [...ancestorTitles, title] });
  }

  /**
   * @param {Test} test
   * @param {TestResult} result
   */
  onTestFileResult({ path: file }, result) {
    this.config.testNamePattern = this.ownPattern;
    for (const test of result.testResults) {
      const names = [...test.ancestorTitles, test.title];
      const hasRun = test.status === "passed" || test.status === "failed";
      if (hasRun || !isLeftOut(this.plan, file, names)) {
        send({
          event: "test",
          file,
          names,
          line: test.location?.line,
          outcome: hasRun ? test.status : "skipped",
          seconds: (test.duration ?? 0) / 1000,
          ...(test.status === "failed" ? account(test.failureMessages) : {}),
        });
      }
    }
    if (result.testExecError) {
      send({ event: "broken", file, ...account([result.failureMessage ?? result.testExecError.message]) });
    }
    send({ event: "close", file });
    if (result.testExecError || result.numFailingTests > 0) {
      settle(this.plan);
    }
    if (isStopped()) {
      this.isStopped = true;
      waiveFloor(this.config);
    }
  }

  onRunComplete() {
    send({ event: "done" });
  }

  getLastError() {}
}

module.exports = { wake };
