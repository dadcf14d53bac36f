// Chooses and orders Jest's files.
"use strict";

const { choose, plan } = require("./plan.cjs");

// Tests may run in this process, and one that parses its command line must not find rtp's options there.
process.argv.splice(2 + plan.arguments);

/** @import { Test } from "@jest/test-result" */

module.exports = class RtpSequencer {
  /** @param {Test[]} tests */
  sort(tests) {
    return choose(tests, (test) => test.path);
  }

  /** @param {Test[]} tests */
  shard(tests) {
    return tests;
  }

  /** @param {Test[]} tests */
  allFailedTests(tests) {
    return tests;
  }

  cacheResults() {}
};
