// Runs in Vitest's workers if some tests are left out, and gives each file the pattern for its own tests.

const state = () => /** @type {any} */ (globalThis).__vitest_worker__;
const config = state()?.config ?? {};
/** @type {RegExp | undefined} */
const own = config.testNamePattern;

// A worker that is not isolated runs this once for several files.
Object.defineProperty(config, "testNamePattern", {
  configurable: true,
  enumerable: true,
  get() {
    const pattern = state().providedContext?.rtp?.[state().filepath];
    return pattern === undefined ? own : new RegExp(`^(?=[^]*?(?:${own?.source ?? ""}))${pattern}`, own?.flags);
  },
  set() {},
});

export {};
