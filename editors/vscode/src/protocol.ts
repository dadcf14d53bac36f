/** rtp's own messages, as `docs/reference/formats.md` describes them. */

import { type Location, NotificationType, RequestType } from "vscode-languageclient/node";

export const VERSION = 1;

export type ServerCommand =
  | "rtp.runTests"
  | "rtp.runAll"
  | "rtp.record"
  | "rtp.startWatching"
  | "rtp.stopWatching"
  | "rtp.mutate"
  | "rtp.cancel";

/** What the server declares under `capabilities.experimental`. */
export interface Experimental {
  rtp?: { version: number; root: string };
}

/** A test function, or a file that could not be collected. */
export interface Test {
  id: string;
  path: string;
  names: string[];
  location: Location | null;
}

export interface Ranking {
  change: string;
  total: number;
  tests: (Test & { reasons: string[] })[];
}

export interface Failure {
  event: "failure";
  id: string;
  test: Test;
  message: string;
  details: string;
  location: Location | null;
  frames: Location[];
  expected: string | null;
  actual: string | null;
}

export interface Outcome {
  event: "test";
  id: string;
  function: string;
  outcome: string;
  seconds: number;
}

/** A run that could not start has no counts. */
export interface Ended {
  event: "ended";
  ending: string;
  error: string | null;
  passed?: number;
  failed?: number;
  skipped?: number;
  notRun?: number;
  caveats?: string[];
}

export type RunEvent =
  | { event: "started"; cause: "command" | "save" }
  | { event: "progress"; running: string | null; left: number }
  | { event: "output"; text: string }
  | Failure
  | Outcome
  | Ended;

export const rankingRequest = new RequestType<{ top: number; explain: boolean }, Ranking, void>("rtp/ranking");
export const runNotification = new NotificationType<RunEvent>("rtp/run");
export const savedNotification = new NotificationType<{ secondsAgo: number | null }>("rtp/saved");
