// Reports the tests of each file when Jest has run it.
"use strict";

const { stripVTControlCharacters } = require("node:util");
const { send } = require("./plan.cjs");

/** @import { Test, TestResult } from "@jest/test-result" */

/** @param {string[]} messages */
function account(messages) {
  const lines = stripVTControlCharacters(messages.join("\n\n")).split("\n");
  const details = lines.filter((line) => !/^\s+at .*(node_modules|node:|<anonymous>\))/.test(line)).join("\n");
  const message = details.split(/\n\s+at /)[0].replace(/^\s*● Test suite failed to run/, "");
  return { message: message.trim(), details };
}

module.exports = class RtpReporter {
  onTestFileStart() {
    send({ event: "alive" });
  }

  onTestCaseResult() {
    send({ event: "alive" });
  }

  /**
   * @param {Test} _test
   * @param {TestResult} result
   */
  onTestFileResult(_test, result) {
    const file = result.testFilePath;
    for (const test of result.testResults) {
      send({
        event: "test",
        file,
        names: [...test.ancestorTitles, test.title],
        line: test.location?.line,
        outcome: test.status === "passed" || test.status === "failed" ? test.status : "skipped",
        seconds: (test.duration ?? 0) / 1000,
        ...(test.status === "failed" ? account(test.failureMessages) : {}),
      });
    }
    if (result.testExecError) {
      send({ event: "broken", file, ...account([result.failureMessage ?? result.testExecError.message]) });
    }
  }

  onRunComplete() {
    send({ event: "done" });
  }
};
