// Runs files with node:test in the plan's order, which `node --test` would sort by name.
import { availableParallelism } from "node:os";
import { run } from "node:test";
import { inspect, parseArgs } from "node:util";

import { plan, send } from "./plan.cjs";

/** @typedef {Error & { failureType?: string, cause?: unknown }} Thrown */

let failures = 0;

// `node --test` would act on these itself, and pass the other options on to each file's process.
const { values } = parseArgs({
  args: process.execArgv,
  options: { "test-timeout": { type: "string" }, "test-concurrency": { type: "string" } },
  strict: false,
});
const timeout = Number(values["test-timeout"]) || Infinity;
const workers = plan.workers ?? (Number(values["test-concurrency"]) || Math.max(availableParallelism() - 1, 1));

/**
 * @param {Thrown} error
 * @param {string} printed What the file's process wrote to standard error.
 */
function account(error, printed) {
  const cause = error.cause instanceof Error ? error.cause : error;
  const lines = inspect(error.cause ?? error, { depth: 2 }).split("\n");
  const details = lines.filter((line) => !/^\s+at .*node:/.test(line)).join("\n");
  failures += 1;
  return { message: cause.message, details: `${printed}\n${details}` };
}

/** @param {string} file */
async function runFile(file) {
  send({ event: "alive" });
  /** @type {string[]} */
  const names = [];
  let printed = "";
  const options = plan.pattern === null ? {} : { testNamePatterns: [plan.pattern] };
  for await (const { type, data } of run({ files: [file], timeout, ...options })) {
    if (type === "test:start") {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:stderr" || type === "test:diagnostic") {
      printed = /^(tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+$/.test(data.message)
        ? printed
        : `${printed}${data.message.trimEnd()}\n`.slice(-20000);
    } else if (type === "test:pass" || type === "test:fail") {
      /** @type {Thrown | undefined} */
      const error = type === "test:fail" && !data.todo ? data.details.error : undefined;
      const isFile = data.nesting === 0 && file.endsWith(data.name);
      if (isFile || data.details.type === "suite") {
        if (error && error.failureType !== "subtestsFailed") {
          send({ event: "broken", file, ...account(error, printed) });
        }
      } else {
        send({
          event: "test",
          file,
          names: [...names.slice(0, data.nesting), data.name],
          line: data.line,
          outcome: error ? "failed" : data.skip || data.todo ? "skipped" : "passed",
          seconds: data.details.duration_ms / 1000,
          ...(error ? account(error, "") : {}),
        });
      }
    }
  }
}

const waiting = [...plan.files];

async function work() {
  for (let file; failures < (plan.failures ?? Infinity) && (file = waiting.shift()); ) {
    await runFile(file);
  }
}

// Each run adds its own listeners to the process.
process.setMaxListeners(0);
await Promise.all(Array.from({ length: workers }, work));
send({ event: "done" });
process.exit(failures > 0 ? 1 : 0);
