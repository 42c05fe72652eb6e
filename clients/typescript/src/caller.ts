/** What the generated methods call: commands go to a lane, and other requests are retried one by one. */
import { QuestledgerError } from "./errors.js";
import { Lane } from "./lanes.js";
import { encode, type Route, requestOf } from "./request.js";
import { abortable, Call, type Fields, type OnRetry, sleep } from "./retries.js";
import { type Key, Transport } from "./transport.js";

export interface ClientOptions {
  /** How long one try may wait for the server. By default, 15 seconds. */
  timeoutMs?: number;
  /** How long a call goes on trying. By default, a minute. */
  retryForMs?: number;
  /** How many requests for commands may be in flight. By default, 8. */
  connections?: number;
  /** Told of each failed try that will be repeated. */
  onRetry?: OnRetry;
}

export type CallOptions = {
  /** Ends the call. A command that was already sent may still apply. */
  signal?: AbortSignal | undefined;
};

const TOKEN_PREFIX = "qlp_";
// A publish plays forecasts, and an upload is as large as its file.
const SLOW_TIMEOUT_MS = 600_000;

export class Caller {
  protected readonly transport: Transport;
  protected readonly timeoutMs: number;
  protected readonly onRetry: OnRetry | undefined;
  // Random, so that clients spread their reads over the servers.
  protected readonly otherLane = Math.floor(Math.random() * 2 ** 16);
  private readonly retryForMs: number;
  private readonly lanes: Lane[];
  private readonly mayBatch: boolean;
  private keyPrefix: string | undefined;
  private keysMade = 0;

  /** `url` is one server, or several of one database. */
  constructor(url: string | readonly string[], key: Key, options: ClientOptions = {}) {
    const { timeoutMs = 15_000, retryForMs = 60_000, connections = 8, onRetry } = options;
    if (!(connections >= 1)) throw new TypeError("`connections` must be at least 1.");
    this.transport = new Transport([url].flat(), key);
    this.timeoutMs = timeoutMs;
    this.retryForMs = retryForMs;
    this.onRetry = onRetry;
    this.mayBatch = typeof key === "string" && !key.trim().startsWith(TOKEN_PREFIX);
    this.lanes = Array.from({ length: connections }, (_, lane) => new Lane(this.transport, { lane, timeoutMs }));
  }

  protected command<T>(route: Route, { signal, ...fields }: Fields & CallOptions): Promise<T> {
    return abortable<T>(signal, (resolve, reject) => {
      if (!route.idempotent) fields.idempotency_key ??= this.newKey();
      const payload = this.mayBatch
        ? encode({ ...fields, type: route.name })
        : requestOf({ ...route, headers: ["idempotency_key"] }, fields);
      const call = new Call(route.name, fields, this.retryForMs, this.onRetry);
      const playerId = String(fields.player_id).trim();
      this.lanes[hash(playerId) % this.lanes.length]?.submit({ call, playerId, payload, signal, resolve, reject });
      return undefined;
    });
  }

  protected async request<T>(
    route: Route,
    { signal, ...fields }: Fields & CallOptions,
    file?: BodyInit,
    retryForMs = this.retryForMs,
  ): Promise<T> {
    const request = requestOf(route, fields, file);
    const call = new Call(route.name, fields, retryForMs, this.onRetry, route.idempotent ?? false);
    const isRead = request.method === "GET";
    const timeoutMs = isRead
      ? this.timeoutMs + 1000 * Number(fields.wait ?? 0)
      : Math.max(this.timeoutMs, SLOW_TIMEOUT_MS);
    const attempt = { lane: this.otherLane, timeoutMs, signal };
    for (;;) {
      try {
        if (!route.reply) return await this.transport.json<T>(request, attempt);
        const body = await this.transport.send(request, attempt);
        if (route.reply === "nothing") return undefined as T;
        return (route.reply === "text" ? await body.text() : new Uint8Array(await body.arrayBuffer())) as T;
      } catch (error) {
        if (!(error instanceof QuestledgerError)) throw error;
        error.mayHaveApplied &&= !isRead;
        await sleep(call.waitAfter(error), signal);
      }
    }
  }

  private newKey(): string {
    // Unlike `randomUUID`, this also works on a page that is not served over HTTPS.
    this.keyPrefix ??= btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(12))));
    return this.keyPrefix + (this.keysMade++).toString(36);
  }
}

function hash(text: string): number {
  let value = 0;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 16777619);
  return value >>> 16;
}
