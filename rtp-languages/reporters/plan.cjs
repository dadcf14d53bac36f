// What rtp asks of one call of a runner, and the events that go back. rtp copies this folder's scripts into a
// temporary one, and writes plan.json beside them.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const querystring = require("node:querystring");

/**
 * @typedef {object} Plan
 * @property {string[]} files The files to run, best first.
 * @property {string[] | null} skipped If it is set, every other file runs after those, except these.
 * @property {string | null} pattern Only tests whose names match it run.
 * @property {number} arguments How many of the runner's arguments are the project's and the user's.
 * @property {number | null} failures How many failures end the run.
 * @property {number | null} workers How many files may run at once.
 */

/** @type {Plan} */
const plan = JSON.parse(fs.readFileSync(path.join(__dirname, "plan.json"), "utf8"));

/** @param {{ event: "alive" | "test" | "broken" | "done", details?: string, [field: string]: unknown }} event */
function send(event) {
  // The stack of an ES module has URLs.
  event.details = event.details?.replace(/file:\/\/\/\S+/g, (url) => querystring.unescape(url)).replaceAll("file:///", "/");
  // Half of a surrogate pair is not text that rtp could read.
  const wellFormed = (/** @type {string} */ _, /** @type {unknown} */ value) =>
    typeof value === "string" ? Buffer.from(value).toString() : value;
  fs.appendFileSync(path.join(__dirname, "events.jsonl"), JSON.stringify(event, wellFormed) + "\n");
}

/**
 * Those of the runner's own test files that are to run, in the plan's order.
 * @template T
 * @param {T[]} found
 * @param {(one: T) => string} fileOf
 * @returns {T[]}
 */
function choose(found, fileOf) {
  const places = new Map(plan.files.map((file, place) => [path.resolve(file), place]));
  const skipped = new Set(plan.skipped?.map((file) => path.resolve(file)));
  const file = (/** @type {T} */ one) => path.resolve(fileOf(one));
  const place = (/** @type {T} */ one) => places.get(file(one)) ?? places.size;
  const chosen = found.filter((one) => places.has(file(one)) || (plan.skipped && !skipped.has(file(one))));
  return chosen.sort((a, b) => place(a) - place(b));
}

module.exports = { choose, plan, send };
