// Has each of Jest's test files recorded, in Jest's own process or in a worker. A file has a `Runtime` of its own.
"use strict";

const Module = require("node:module");
const { muted } = require("./reads.cjs");
const { begin, end, watch } = require("./record.cjs");

/** @param {any} Runtime */
function recorded(Runtime) {
  return new Proxy(Runtime, {
    construct(target, words, subclass) {
      const [config, environment, , transformer, sources, coverage, file] = words;
      const runtime = /** @type {any} */ (Reflect.construct(target, words, subclass));
      if (sources instanceof Map && typeof file === "string") {
        begin(config.detectLeaks || (coverage.collectCoverage && coverage.coverageProvider === "v8"), environment.global);
        // What a transformer reads is among the settings.
        const [transform, teardown] = [transformer.transform.bind(transformer), runtime.teardown];
        transformer.transform = (/** @type {unknown[]} */ ...given) => muted(() => transform(...given));
        runtime.teardown = () => {
          end(file, sources.keys(), true);
          return teardown.call(runtime);
        };
      }
      return runtime;
    },
  });
}

const loader = /** @type {any} */ (Module);
const load = loader._load;
loader._load = function (/** @type {string} */ request, /** @type {Module | undefined} */ parent) {
  const exports = load.apply(this, arguments);
  const isRuntime = request === "jest-runtime" && /[\\/]jest-runner[\\/]/.test(parent?.filename ?? "");
  return isRuntime ? { ...exports, __esModule: true, default: recorded(exports.default) } : exports;
};
process.execArgv = process.execArgv.filter((word) => word !== `--require=${__filename}`);
watch();
