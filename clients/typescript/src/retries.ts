/** When to try a call again. */
import { type QuestledgerError, Refused, Unavailable } from "./errors.js";

export type Fields = Record<string, unknown>;
export type OnRetry = (operation: string, fields: Fields, error: QuestledgerError) => void;

const FIRST_WAIT_MS = 50;
const MAX_DOUBLINGS = 5;

/** Whether the same request may get another answer soon. */
export function isTemporary(error: QuestledgerError): boolean {
  return !(error instanceof Refused) || [408, 429, 503].includes(error.status) || error.code === "reply_too_large";
}

/** One call, through all its tries. One that is not `idempotent` is repeated only if no try can have applied. */
export class Call {
  private failures = 0;
  private mayHaveApplied = false;
  private readonly deadline: number;

  constructor(
    readonly operation: string,
    readonly fields: Fields,
    retryForMs: number,
    private readonly onRetry: OnRetry | undefined,
    private readonly idempotent = true,
  ) {
    this.deadline = performance.now() + retryForMs;
  }

  /** The milliseconds to wait before the next try. Throws if there is to be none. */
  waitAfter(error: QuestledgerError): number {
    this.mayHaveApplied ||= error.mayHaveApplied;
    const backoff = FIRST_WAIT_MS * 2 ** Math.min(this.failures++, MAX_DOUBLINGS);
    const wait = error.retryAfter * 1000 + (backoff * (1 + Math.random())) / 2;
    let final = error;
    if (isTemporary(error)) {
      if ((this.idempotent || !this.mayHaveApplied) && performance.now() + wait < this.deadline) {
        // As a task of its own, so that an exception in it fails no call.
        queueMicrotask(() => this.onRetry?.(this.operation, this.fields, error));
        return wait;
      }
      const message = `\`${this.operation}\` got no answer. Try ${this.failures} gave: ${error.message}`;
      final = new Unavailable(message, { cause: error });
    }
    final.mayHaveApplied = this.mayHaveApplied;
    final.idempotencyKey = this.fields.idempotency_key as string | undefined;
    throw final;
  }
}

/** Waits, or throws the signal's reason. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return abortable(signal, (resolve) => {
    const timer = setTimeout(resolve, ms);
    return () => clearTimeout(timer);
  });
}

/** A promise that the signal rejects. `start` may return what to undo then. */
export function abortable<T>(
  signal: AbortSignal | undefined,
  start: (resolve: (value: T) => void, reject: (reason: unknown) => void) => (() => void) | undefined,
): Promise<T> {
  let abort = () => {};
  const promise = new Promise<T>((resolve, reject) => {
    signal?.throwIfAborted();
    const undo = start(resolve, reject);
    abort = () => {
      undo?.();
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
  });
  return signal ? promise.finally(() => signal.removeEventListener("abort", abort)) : promise;
}
