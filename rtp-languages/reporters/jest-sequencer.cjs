// Chooses and orders Jest's files.
"use strict";

const { choose } = require("./plan.cjs");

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
