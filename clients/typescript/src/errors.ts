/** What a call can throw. */
import type { Problem, RefusalCode } from "./api.js";

/** A call failed. If it `mayHaveApplied`, repeat it with this `idempotencyKey` to learn whether it did. */
export class QuestledgerError extends Error {
  mayHaveApplied = false;
  idempotencyKey: string | undefined;
  /** Seconds. */
  retryAfter = 0;
}

/** One try got no answer from a server. Callers see it in `onRetry`, or as the cause of `Unavailable`. */
export class NoReply extends QuestledgerError {
  override name = "NoReply";
  override mayHaveApplied = true;
}

/** The client stopped trying before it had an answer. `cause` is the last try's error. */
export class Unavailable extends QuestledgerError {
  override name = "Unavailable";
}

/** The server refused. A newer server may give a `code` that this client does not list. */
export class Refused extends QuestledgerError {
  override name = "Refused";
  readonly code: RefusalCode;
  readonly status: number;

  constructor(readonly problem: Problem) {
    super(`${problem.code}: ${problem.detail}`);
    this.code = problem.code as RefusalCode;
    this.status = problem.status;
    this.mayHaveApplied = ["commit_unknown", "internal_error"].includes(problem.code) || problem.sent === true;
  }
}

/** The error for a reply that is no success. A body without a `code` comes from something else, such as a proxy. */
export function errorOf(status: number, body: unknown, retryAfter = 0): QuestledgerError {
  const problem = body as Problem | undefined;
  const detail = `The reply has the status ${status}, and is not Questledger's. Check the URL.`;
  const error =
    typeof problem?.code === "string" && problem.status
      ? new Refused(problem)
      : status >= 500
        ? new NoReply(`Something in front of the server answered ${status}.`)
        : new Refused({ type: "about:blank", title: "", status, code: `http_${status}`, detail });
  error.retryAfter = retryAfter;
  return error;
}
