// Has each test file recorded in one of Vitest's workers. A worker that runs several files may keep their modules, so a
// file's record has all that the worker has done until then.
"use strict";

const { isOwn } = require("./reads.cjs");
const { begin, end, watch } = require("./record.cjs");

/** @type {WeakSet<object>} */
const watched = new WeakSet();

/** @param {string} name */
function beforeCompiling(name) {
  const state = /** @type {any} */ (globalThis).__vitest_worker__;
  if (!state || !isOwn(name)) {
    return;
  }
  const { coverage } = state.config;
  begin(coverage.enabled && coverage.provider !== "istanbul", globalThis);
  if (watched.has(state)) {
    return;
  }
  watched.add(state);
  // It is the running test or suite, and is cleared when a file is over.
  let current = state.current;
  Object.defineProperty(state, "current", {
    get: () => current,
    set(next) {
      current = next;
      if (!next) {
        end(state.filepath, [], false);
      }
    },
  });
}

process.execArgv = process.execArgv.filter((word) => word !== `--require=${__filename}`);
watch(beforeCompiling);
