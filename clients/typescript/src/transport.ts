/** Single tries of a request, on whichever server has not failed lately. */
import { errorOf, NoReply, QuestledgerError, Refused } from "./errors.js";
import { start } from "./http.js";
import { headerValue, type Request } from "./request.js";
import { isTemporary } from "./retries.js";

/** An API key, a player token, or a function that gets a player token and is called again when that expires. */
export type Key = string | (() => string | Promise<string>);

/** `timeoutMs` bounds each wait: for the reply to begin, and for each part of its body. */
export interface Attempt {
  lane: number;
  timeoutMs: number;
  signal?: AbortSignal | undefined;
}

const AVOID_FAILED_MS = 30_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
// The errors by which Node says that nothing was sent. A browser does not say.
const NOT_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

/** One URL. */
export class Server {
  readonly url: string;
  avoidUntil = 0;

  constructor(url: string) {
    const parts = new URL(url, globalThis.location?.href);
    if (!["http:", "https:"].includes(parts.protocol) || parts.username || parts.search) {
      throw new TypeError("A server's URL is http:// or https://, a host, and perhaps a port and a path.");
    }
    this.url = parts.origin + parts.pathname.replace(/\/$/, "");
  }

  /** Prefer the other servers for a while. */
  avoid(): void {
    this.avoidUntil = performance.now() + AVOID_FAILED_MS;
  }
}

export class Transport {
  private readonly servers: Server[];
  private currentKey: Promise<string> | undefined;

  constructor(
    urls: readonly string[],
    private readonly key: Key,
  ) {
    if (!urls.length) throw new TypeError("Give at least one URL.");
    if (typeof key !== "function" && !headerValue(key?.trim() ?? "")) throw new TypeError("The key is empty.");
    this.servers = urls.map((url) => new Server(url));
  }

  /** The first server from the lane's own on that has not failed lately, or else the one that failed first. */
  serverFor(lane: number): Server {
    const [at, now] = [lane % this.servers.length, performance.now()];
    const inOrder = [...this.servers.slice(at), ...this.servers.slice(0, at)];
    return inOrder.reduce((best, each) => (Math.max(each.avoidUntil, now) < best.avoidUntil ? each : best));
  }

  /** The whole body of a successful reply. */
  async send(request: Request, attempt: Attempt, server?: Server): Promise<Blob> {
    const parts = [];
    for await (const part of this.stream(request, attempt, server)) parts.push(part);
    return new Blob(parts);
  }

  /** The JSON of a successful reply. */
  async json<T>(request: Request, attempt: Attempt, server = this.serverFor(attempt.lane)): Promise<T> {
    const decoder = new TextDecoder();
    let text = "";
    for await (const part of this.stream(request, attempt, server)) text += decoder.decode(part, { stream: true });
    try {
      return JSON.parse(text);
    } catch (error) {
      throw noReply(server, error);
    }
  }

  /** The parts of a successful reply's body. Throws `NoReply` or `Refused`. */
  async *stream(request: Request, attempt: Attempt, server = this.serverFor(attempt.lane)) {
    for (let mayRenew = typeof this.key === "function"; ; mayRenew = false) {
      const key = this.keyToUse(attempt.timeoutMs);
      try {
        return yield* exchange(server, request, `Bearer ${await key}`, attempt);
      } catch (error) {
        if (!(mayRenew && error instanceof Refused && error.status === 401)) throw error;
        if (this.currentKey === key) this.currentKey = undefined;
      }
    }
  }

  private keyToUse(timeoutMs: number): Promise<string> {
    this.currentKey ??= Promise.resolve()
      .then(() => (typeof this.key === "function" ? within(timeoutMs, this.key()) : this.key))
      .then((key) => headerValue(key.trim()))
      .catch((cause) => {
        this.currentKey = undefined;
        throw Object.assign(new NoReply(`Could not get a token: ${cause}`, { cause }), { mayHaveApplied: false });
      });
    return this.currentKey;
  }
}

/** Every call waits for the same token, so one that never comes would stop the client for good. */
function within(timeoutMs: number, token: string | Promise<string>): Promise<string> {
  let timer: ReturnType<typeof setTimeout>;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error("timed out")), Math.min(timeoutMs, MAX_TIMER_MS));
  });
  return Promise.race([token, late]).finally(() => clearTimeout(timer));
}

async function* exchange(server: Server, request: Request, authorization: string, { timeoutMs, signal }: Attempt) {
  signal?.throwIfAborted();
  const headers = { ...request.headers, authorization };
  const { reply, cancel } = start(server.url + request.target, { ...request, headers });
  let [isComplete, isLate] = [false, false];
  const giveUp = () => {
    isLate = true;
    cancel();
  };
  const inTime = <T>(step: Promise<T>) => {
    const timer = setTimeout(giveUp, Math.min(timeoutMs, MAX_TIMER_MS));
    return step.finally(() => clearTimeout(timer));
  };
  signal?.addEventListener("abort", cancel);
  try {
    const { status, retryAfter, read } = await inTime(reply);
    const isSuccess = status >= 200 && status < 300;
    const problem = [];
    for (let part = await inTime(read()); !part.done; part = await inTime(read())) {
      if (isSuccess) yield part.value;
      else problem.push(part.value);
    }
    isComplete = true;
    if (!isSuccess) {
      const body = await new Response(new Blob(problem)).json().catch(() => undefined);
      const error = errorOf(status, body, secondsOf(retryAfter ?? "0"));
      if (isTemporary(error)) server.avoid();
      throw error;
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw error instanceof QuestledgerError ? error : noReply(server, isLate ? new Error("timed out") : error);
  } finally {
    signal?.removeEventListener("abort", cancel);
    if (!isComplete) cancel();
  }
}

function noReply(server: Server, cause: unknown): NoReply {
  server.avoid();
  const failure = cause as { code?: string; cause?: { code?: string } };
  const code = failure.cause?.code ?? failure.code;
  const error = new NoReply(`No reply from ${server.url}: ${code ?? cause}`, { cause });
  error.mayHaveApplied = !NOT_SENT.includes(code ?? "");
  return error;
}

function secondsOf(retryAfter: string): number {
  return /^\d+$/.test(retryAfter) ? Number(retryAfter) : Math.max((Date.parse(retryAfter) - Date.now()) / 1000, 0) || 0;
}
