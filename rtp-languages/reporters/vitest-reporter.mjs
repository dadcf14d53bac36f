// Orders Vitest's files, and reports each test as it ends.
import { choose, send } from "./plan.cjs";

/** @import { Reporter, TestCase, TestModule, TestSpecification, TestSuite, Vitest } from "vitest/node" */
/** @typedef {{ message?: string, stack?: string, diff?: unknown, stacks?: { file: string, line: number }[] }} Thrown */

class Sequencer {
  /** @param {TestSpecification[]} files */
  async shard(files) {
    return files;
  }

  /** @param {TestSpecification[]} files */
  async sort(files) {
    return choose(files, (file) => file.moduleId);
  }
}

/** @param {readonly Thrown[]} errors */
function account(errors) {
  const isOurs = (/** @type {string} */ line) => !/^\s+at .*(node_modules|node:|<anonymous>)/.test(line);
  const describe = (/** @type {Thrown} */ error) =>
    [(error.stack ?? error.message ?? "").split("\n").filter(isOurs).join("\n"), error.diff ?? ""].join("\n\n");
  return { message: errors[0]?.message ?? "it failed", details: errors.map(describe).join("\n") };
}

/** @implements {Reporter} */
export default class RtpReporter {
  /** @param {Vitest} vitest */
  onInit(vitest) {
    vitest.config.sequence.sequencer = Sequencer;
  }

  onTestModuleQueued() {
    send({ event: "alive" });
  }

  /** @param {TestCase} test */
  onTestCaseResult(test) {
    const result = test.result();
    const names = [test.name];
    for (let suite = test.parent; suite.type === "suite"; suite = suite.parent) {
      names.unshift(suite.name);
    }
    if (result.state !== "pending") {
      send({
        event: "test",
        file: test.module.moduleId,
        names,
        line: test.location?.line,
        outcome: result.state,
        seconds: (test.diagnostic()?.duration ?? 0) / 1000,
        ...(result.state === "failed" ? account(result.errors) : {}),
      });
    }
  }

  /** @param {TestModule} module */
  onTestModuleEnd(module) {
    /** @type {(TestModule | TestSuite)[]} */
    const groups = [module, ...module.children.allSuites()];
    const errors = groups.flatMap((group) => group.errors());
    if (errors.length > 0) {
      send({ event: "broken", file: module.moduleId, ...account(errors) });
    }
  }

  /**
   * @param {readonly TestModule[]} _modules
   * @param {readonly (Thrown & { VITEST_TEST_PATH?: string })[]} unhandled
   */
  onTestRunEnd(_modules, unhandled) {
    for (const error of unhandled) {
      send({ event: "broken", file: error.VITEST_TEST_PATH, ...account([error]) });
    }
    send({ event: "done" });
  }
}
