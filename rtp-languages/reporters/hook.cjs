// Is loaded, through NODE_OPTIONS, by every Node.js process of the project's test command, and wakes in a test runner.
// Where it does not fit, the runner runs as if it were not there.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");

/** Runners that are not steered. Their tests may start one that is, so the hook must not reach them. */
const OTHER_RUNNERS = /^(_?mocha|ava|tap|tape|uvu|jasmine|karma|qunit|playwright|cypress|cucumber-js)(\.[cm]?js)?$/;

function wake() {
  const { attempt, enter, leave, send } = require("./channel.cjs");
  const { NODE_TEST_CONTEXT, JEST_WORKER_ID, VITEST, RTP_NODE_TEST_PLAN } = process.env;
  const program = process.argv[1] || "";
  if (NODE_TEST_CONTEXT && RTP_NODE_TEST_PLAN) {
    require("./node-test.cjs").wakeInFile(RTP_NODE_TEST_PLAN);
  } else if (NODE_TEST_CONTEXT || JEST_WORKER_ID || VITEST) {
    leave();
  } else if (process.execArgv.includes("--test")) {
    require("./node-test.cjs").wakeInRunner();
  } else if (/^vitest(\.mjs)?$/.test(path.basename(program))) {
    require("./vitest.cjs").wake(fs.realpathSync(program));
  } else if (OTHER_RUNNERS.test(path.basename(program))) {
    send({ event: "unsteered", runner: path.parse(program).name });
    leave();
    const watching = /mocha|ava/.test(path.basename(program)) ? ["--watch", "-w"] : [];
    process.argv = process.argv.filter((word) => !watching.includes(word));
  } else {
    enter();
    // Jest has many front ends, such as react-scripts, so it is known by what it loads.
    const loader = /** @type {any} */ (Module);
    const load = loader._load;
    loader._load = function (/** @type {string} */ request, /** @type {Module | undefined} */ parent) {
      const exports = load.apply(this, arguments);
      const from = (parent && parent.filename) || "";
      if (request === "jest-config" && /@jest[\\/]core[\\/]/.test(from)) {
        attempt(() => require("./jest.cjs").wake(exports, from));
      } else if (/(^|[\\/])check-coverage(\.js)?$/.test(request) && /[\\/]c8[\\/]/.test(from)) {
        attempt(() => require("./channel.cjs").waiveFloor(exports, "checkCoverages"));
      } else if (request.endsWith("index.js") && /[\\/]nyc[\\/]/.test(from)) {
        attempt(() => require("./channel.cjs").waiveFloor(exports.prototype, "checkCoverage"));
      }
      return exports;
    };
  }
}

try {
  if (require("worker_threads").isMainThread && parseInt(process.versions.node) >= 16) {
    wake();
  }
} catch {
  // The command goes on, and rtp says that it could not steer it.
}
