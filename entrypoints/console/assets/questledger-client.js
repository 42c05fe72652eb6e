// Generated from the OpenAPI document by `make clients`. Do not edit.

// src/errors.ts
var QuestledgerError = class extends Error {
  mayHaveApplied = false;
  idempotencyKey;
  /** Seconds. */
  retryAfter = 0;
};
var NoReply = class extends QuestledgerError {
  name = "NoReply";
  mayHaveApplied = true;
};
var Unavailable = class extends QuestledgerError {
  name = "Unavailable";
};
var Refused = class extends QuestledgerError {
  constructor(problem) {
    super(`${problem.code}: ${problem.detail}`);
    this.problem = problem;
    this.code = problem.code;
    this.status = problem.status;
    this.mayHaveApplied = ["commit_unknown", "internal_error"].includes(problem.code) || problem.sent === true;
  }
  problem;
  name = "Refused";
  code;
  status;
};
function errorOf(status, body, retryAfter = 0) {
  const problem = body;
  const detail = `The reply has the status ${status}, and is not Questledger's. Check the URL.`;
  const error = typeof problem?.code === "string" && problem.status ? new Refused(problem) : status >= 500 ? new NoReply(`Something in front of the server answered ${status}.`) : new Refused({ type: "about:blank", title: "", status, code: `http_${status}`, detail });
  error.retryAfter = retryAfter;
  return error;
}

// src/request.ts
var JSON_BODY = { "content-type": "application/json" };
function requestOf(route, fields, file) {
  const [method = "", path = ""] = route.route.split(" ");
  const rest = new Map(Object.entries(fields).filter(([, value]) => value !== void 0));
  const take = (name) => {
    const value = rest.get(name);
    rest.delete(name);
    return [value ?? []].flat().map(String);
  };
  let target = path.replace(/{(\w+)}/g, (_, name) => segment(name, take(name)[0] ?? ""));
  const query = new URLSearchParams(route.query?.flatMap((name) => take(name).map((value) => [name, value])));
  target += String(query) && `?${query}`;
  const headers = Object.fromEntries(
    route.headers?.flatMap((name) => take(name).map((value) => [name.replaceAll("_", "-"), headerValue(value)])) ?? []
  );
  if (file !== void 0) {
    return { method, target, headers: { ...headers, "content-type": "application/octet-stream" }, body: file };
  }
  if (!rest.size) return { method, target, headers };
  if (method === "GET") throw new TypeError(`\`${route.name}\` does not take ${[...rest.keys()].join(" or ")}.`);
  return { method, target, headers: { ...headers, ...JSON_BODY }, body: encode(Object.fromEntries(rest)) };
}
function encode(fields) {
  for (const [name, value] of Object.entries(fields)) {
    if (value instanceof Map || typeof value === "number" && !Number.isFinite(value)) {
      throw new TypeError(`\`${name}\` cannot be ${value}.`);
    }
  }
  return JSON.stringify(fields);
}
function headerValue(text) {
  const bytes = new TextEncoder().encode(text);
  if (bytes.some((byte) => byte < 32 || byte === 127)) throw new TypeError("A header cannot hold a control character.");
  return String.fromCharCode(...bytes);
}
function segment(name, value) {
  if (["", ".", ".."].includes(value)) throw new TypeError(`\`${name}\` cannot be "${value}".`);
  return encodeURIComponent(value);
}

// src/retries.ts
var FIRST_WAIT_MS = 50;
var MAX_DOUBLINGS = 5;
function isTemporary(error) {
  return !(error instanceof Refused) || [408, 429, 503].includes(error.status) || error.code === "reply_too_large";
}
var Call = class {
  constructor(operation, fields, retryForMs, onRetry, idempotent = true) {
    this.operation = operation;
    this.fields = fields;
    this.onRetry = onRetry;
    this.idempotent = idempotent;
    this.deadline = performance.now() + retryForMs;
  }
  operation;
  fields;
  onRetry;
  idempotent;
  failures = 0;
  mayHaveApplied = false;
  deadline;
  /** The milliseconds to wait before the next try. Throws if there is to be none. */
  waitAfter(error) {
    this.mayHaveApplied ||= error.mayHaveApplied;
    const backoff = FIRST_WAIT_MS * 2 ** Math.min(this.failures++, MAX_DOUBLINGS);
    const wait = error.retryAfter * 1e3 + backoff * (1 + Math.random()) / 2;
    let final = error;
    if (isTemporary(error)) {
      if ((this.idempotent || !this.mayHaveApplied) && performance.now() + wait < this.deadline) {
        queueMicrotask(() => this.onRetry?.(this.operation, this.fields, error));
        return wait;
      }
      const message = `\`${this.operation}\` got no answer. Try ${this.failures} gave: ${error.message}`;
      final = new Unavailable(message, { cause: error });
    }
    final.mayHaveApplied = this.mayHaveApplied;
    final.idempotencyKey = this.fields.idempotency_key;
    throw final;
  }
};
function sleep(ms, signal) {
  return abortable(signal, (resolve) => {
    const timer = setTimeout(resolve, ms);
    return () => clearTimeout(timer);
  });
}
function abortable(signal, start2) {
  let abort = () => {
  };
  const promise = new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const undo = start2(resolve, reject);
    abort = () => {
      undo?.();
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
  });
  return signal ? promise.finally(() => signal.removeEventListener("abort", abort)) : promise;
}

// src/lanes.ts
var MAX_COMMANDS = 500;
var MAX_CHARACTERS = 2 ** 18;
var Lane = class {
  constructor(transport, attempt) {
    this.transport = transport;
    this.attempt = attempt;
  }
  transport;
  attempt;
  ready = [];
  byPlayer = /* @__PURE__ */ new Map();
  isSending = false;
  /** Queue a command behind those of its player. */
  submit(command) {
    const queue = this.byPlayer.get(command.playerId);
    if (queue) {
      queue.push(command);
    } else {
      this.byPlayer.set(command.playerId, [command]);
      this.makeReady(command);
    }
  }
  makeReady(command) {
    this.ready.push(command);
    if (!this.isSending) {
      this.isSending = true;
      queueMicrotask(() => void this.sendAll());
    }
  }
  async sendAll() {
    while (this.ready.length) {
      const batch = this.nextBatch();
      if (batch.length) await this.sendAndAnswer(batch);
    }
    this.isSending = false;
  }
  nextBatch() {
    const batch = [];
    let [taken, size] = [0, 0];
    for (const command of this.ready) {
      size += typeof command.payload === "string" ? command.payload.length : Number.POSITIVE_INFINITY;
      if (batch.length && (size > MAX_CHARACTERS || batch.length === MAX_COMMANDS)) break;
      taken++;
      if (command.signal?.aborted) this.release(command);
      else batch.push(command);
    }
    this.ready.splice(0, taken);
    return batch;
  }
  async sendAndAnswer(batch) {
    const server = this.transport.serverFor(this.attempt.lane);
    let results;
    try {
      results = await this.send(server, batch);
    } catch (error) {
      for (const command of batch) this.fail(command, copyOf(error));
      return;
    }
    batch.forEach((command, position) => {
      const { status, body, retry_after } = results[position] ?? { status: 502, body: void 0 };
      if (status === 200) {
        command.resolve(body);
        this.release(command);
      } else {
        const error = errorOf(status, body, retry_after);
        if (isTemporary(error)) server.avoid();
        this.fail(command, error);
      }
    });
  }
  async send(server, batch) {
    const payloads = batch.map((command) => command.payload);
    if (typeof payloads[0] === "object") {
      return [{ status: 200, body: await this.transport.json(payloads[0], this.attempt, server) }];
    }
    const request = { method: "POST", target: "/v1/batch", headers: JSON_BODY, body: `{"commands":[${payloads}]}` };
    return [...(await this.transport.json(request, this.attempt, server)).results];
  }
  fail(command, error) {
    if (error instanceof Refused && error.code === "store_unavailable") error.mayHaveApplied = false;
    try {
      setTimeout(() => this.makeReady(command), command.call.waitAfter(error));
    } catch (final) {
      command.reject(final);
      this.release(command);
    }
  }
  release({ playerId }) {
    const queue = this.byPlayer.get(playerId) ?? [];
    queue.shift();
    if (queue[0]) this.ready.push(queue[0]);
    else this.byPlayer.delete(playerId);
  }
};
function copyOf(error) {
  if (!(error instanceof QuestledgerError)) return new NoReply(`The reply is not a batch's: ${error}`);
  const copy = error instanceof Refused ? new Refused(error.problem) : new NoReply(error.message, error);
  return Object.assign(copy, error);
}

// src/http.ts
function start(url, request) {
  const http = globalThis.process?.getBuiltinModule?.(url.startsWith("https:") ? "node:https" : "node:http");
  const { method, headers, body } = request;
  if (!http || typeof body === "object") return startFetch(url, request);
  const sent = http.request(url, { method, headers });
  const reply = new Promise((resolve, reject) => {
    sent.on("error", reject).on("response", (received) => {
      const parts = received[Symbol.asyncIterator]();
      const retryAfter = received.headers["retry-after"];
      resolve({ status: received.statusCode ?? 0, retryAfter, read: () => parts.next() });
    });
  });
  sent.end(body && Buffer.from(body));
  return { reply, cancel: () => sent.destroy() };
}
function startFetch(url, { method, headers, body }) {
  const controller = new AbortController();
  const options = { method, headers, body: body ?? null, redirect: "manual", signal: controller.signal };
  const reply = fetch(url, options).then((received) => {
    const reader = received.body?.getReader();
    const read = async () => reader?.read() ?? { done: true };
    return { status: received.status, retryAfter: received.headers.get("retry-after"), read };
  });
  return { reply, cancel: () => controller.abort() };
}

// src/transport.ts
var AVOID_FAILED_MS = 3e4;
var MAX_TIMER_MS = 2 ** 31 - 1;
var NOT_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
var Server = class {
  url;
  avoidUntil = 0;
  constructor(url) {
    const parts = new URL(url, globalThis.location?.href);
    if (!["http:", "https:"].includes(parts.protocol) || parts.username || parts.search) {
      throw new TypeError("A server's URL is http:// or https://, a host, and perhaps a port and a path.");
    }
    this.url = parts.origin + parts.pathname.replace(/\/$/, "");
  }
  /** Prefer the other servers for a while. */
  avoid() {
    this.avoidUntil = performance.now() + AVOID_FAILED_MS;
  }
};
var Transport = class {
  constructor(urls, key) {
    this.key = key;
    if (!urls.length) throw new TypeError("Give at least one URL.");
    if (typeof key !== "function" && !headerValue(key?.trim() ?? "")) throw new TypeError("The key is empty.");
    this.servers = urls.map((url) => new Server(url));
  }
  key;
  servers;
  currentKey;
  /** The first server from the lane's own on that has not failed lately, or else the one that failed first. */
  serverFor(lane) {
    const [at, now] = [lane % this.servers.length, performance.now()];
    const inOrder = [...this.servers.slice(at), ...this.servers.slice(0, at)];
    return inOrder.reduce((best, each) => Math.max(each.avoidUntil, now) < best.avoidUntil ? each : best);
  }
  /** The whole body of a successful reply. */
  async send(request, attempt, server) {
    const parts = [];
    for await (const part of this.stream(request, attempt, server)) parts.push(part);
    return new Blob(parts);
  }
  /** The JSON of a successful reply. */
  async json(request, attempt, server = this.serverFor(attempt.lane)) {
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
  async *stream(request, attempt, server = this.serverFor(attempt.lane)) {
    for (let mayRenew = typeof this.key === "function"; ; mayRenew = false) {
      const key = this.keyToUse(attempt.timeoutMs);
      try {
        return yield* exchange(server, request, `Bearer ${await key}`, attempt);
      } catch (error) {
        if (!(mayRenew && error instanceof Refused && error.status === 401)) throw error;
        if (this.currentKey === key) this.currentKey = void 0;
      }
    }
  }
  keyToUse(timeoutMs) {
    this.currentKey ??= Promise.resolve().then(() => typeof this.key === "function" ? within(timeoutMs, this.key()) : this.key).then((key) => headerValue(key.trim())).catch((cause) => {
      this.currentKey = void 0;
      throw Object.assign(new NoReply(`Could not get a token: ${cause}`, { cause }), { mayHaveApplied: false });
    });
    return this.currentKey;
  }
};
function within(timeoutMs, token) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error("timed out")), Math.min(timeoutMs, MAX_TIMER_MS));
  });
  return Promise.race([token, late]).finally(() => clearTimeout(timer));
}
async function* exchange(server, request, authorization, { timeoutMs, signal }) {
  signal?.throwIfAborted();
  const headers = { ...request.headers, authorization };
  const { reply, cancel } = start(server.url + request.target, { ...request, headers });
  let [isComplete, isLate] = [false, false];
  const giveUp = () => {
    isLate = true;
    cancel();
  };
  const inTime = (step) => {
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
      const body = await new Response(new Blob(problem)).json().catch(() => void 0);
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
function noReply(server, cause) {
  server.avoid();
  const failure = cause;
  const code = failure.cause?.code ?? failure.code;
  const error = new NoReply(`No reply from ${server.url}: ${code ?? cause}`, { cause });
  error.mayHaveApplied = !NOT_SENT.includes(code ?? "");
  return error;
}
function secondsOf(retryAfter) {
  return /^\d+$/.test(retryAfter) ? Number(retryAfter) : Math.max((Date.parse(retryAfter) - Date.now()) / 1e3, 0) || 0;
}

// src/caller.ts
var TOKEN_PREFIX = "qlp_";
var SLOW_TIMEOUT_MS = 6e5;
var Caller = class {
  transport;
  timeoutMs;
  onRetry;
  // Random, so that clients spread their reads over the servers.
  otherLane = Math.floor(Math.random() * 2 ** 16);
  retryForMs;
  lanes;
  mayBatch;
  keyPrefix;
  keysMade = 0;
  /** `url` is one server, or several of one database. */
  constructor(url, key, options = {}) {
    const { timeoutMs = 15e3, retryForMs = 6e4, connections = 8, onRetry } = options;
    if (!(connections >= 1)) throw new TypeError("`connections` must be at least 1.");
    this.transport = new Transport([url].flat(), key);
    this.timeoutMs = timeoutMs;
    this.retryForMs = retryForMs;
    this.onRetry = onRetry;
    this.mayBatch = typeof key === "string" && !key.trim().startsWith(TOKEN_PREFIX);
    this.lanes = Array.from({ length: connections }, (_, lane) => new Lane(this.transport, { lane, timeoutMs }));
  }
  command(route, { signal, ...fields }) {
    return abortable(signal, (resolve, reject) => {
      if (!route.idempotent) fields.idempotency_key ??= this.newKey();
      const payload = this.mayBatch ? encode({ ...fields, type: route.name }) : requestOf({ ...route, headers: ["idempotency_key"] }, fields);
      const call = new Call(route.name, fields, this.retryForMs, this.onRetry);
      const playerId = String(fields.player_id).trim();
      this.lanes[hash(playerId) % this.lanes.length]?.submit({ call, playerId, payload, signal, resolve, reject });
      return void 0;
    });
  }
  async request(route, { signal, ...fields }, file, retryForMs = this.retryForMs) {
    const request = requestOf(route, fields, file);
    const call = new Call(route.name, fields, retryForMs, this.onRetry, route.idempotent ?? false);
    const isRead = request.method === "GET";
    const timeoutMs = isRead ? this.timeoutMs + 1e3 * Number(fields.wait ?? 0) : Math.max(this.timeoutMs, SLOW_TIMEOUT_MS);
    const attempt = { lane: this.otherLane, timeoutMs, signal };
    for (; ; ) {
      try {
        if (!route.reply) return await this.transport.json(request, attempt);
        const body = await this.transport.send(request, attempt);
        if (route.reply === "nothing") return void 0;
        return route.reply === "text" ? await body.text() : new Uint8Array(await body.arrayBuffer());
      } catch (error) {
        if (!(error instanceof QuestledgerError)) throw error;
        error.mayHaveApplied &&= !isRead;
        await sleep(call.waitAfter(error), signal);
      }
    }
  }
  newKey() {
    this.keyPrefix ??= btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(12))));
    return this.keyPrefix + (this.keysMade++).toString(36);
  }
};
function hash(text) {
  let value = 0;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 16777619);
  return value >>> 16;
}

// src/api.ts
var Operations = class extends Caller {
  /** Give up a contract, at the cost of its penalty. */
  abandon(playerId, contractInstanceId, options) {
    return this.command(
      {
        name: "abandon",
        route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/abandon",
        idempotent: true
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Answer as long as the process runs. */
  checkHealth(options) {
    return this.request({ name: "check_health", route: "GET /healthz", idempotent: true }, { ...options });
  }
  /** Answer if commands can be committed and read, and 503 if not. */
  checkReadiness(options) {
    return this.request({ name: "check_readiness", route: "GET /readyz", idempotent: true }, { ...options });
  }
  /** Pay a template's cost and take its reward in one step, `quantity` times, or complete it if it is under way. With only `board_id`, claim everything on that board that is open, free and needs no choice. */
  claim(playerId, options) {
    return this.command(
      { name: "claim", route: "POST /v1/players/{player_id}/claims" },
      { ...options, player_id: playerId }
    );
  }
  /** Complete a contract and pay its reward, once. Hand-ins that are still owed are spent now. */
  complete(playerId, contractInstanceId, options) {
    return this.command(
      {
        name: "complete",
        route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/complete",
        idempotent: true
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Move balances and counters by signed amounts, even those of a frozen player. Needs a reason. */
  correct(playerId, options) {
    return this.command(
      { name: "correct", route: "POST /v1/players/{player_id}/corrections" },
      { ...options, player_id: playerId }
    );
  }
  /** Make a named key. Its secret is in this reply and nowhere else. */
  createKey(options) {
    return this.request({ name: "create_key", route: "POST /v1/keys" }, { ...options });
  }
  /** Start sending journal entries to a URL. The reply has the only copy of the signing secret. */
  createWebhook(options) {
    return this.request({ name: "create_webhook", route: "POST /v1/webhooks" }, { ...options });
  }
  /** Delete a webhook, with its waiting and dead messages. */
  deleteWebhook(webhookId, options) {
    return this.request(
      { name: "delete_webhook", route: "DELETE /v1/webhooks/{webhook_id}", reply: "nothing" },
      { ...options, webhook_id: webhookId }
    );
  }
  /** List what changed between two versions. */
  diffVersions(options) {
    return this.request(
      { name: "diff_versions", route: "GET /v1/pack/diff", idempotent: true, query: ["old", "new"] },
      { ...options }
    );
  }
  /** List what can be asked of a scope. */
  discoverOutcomes(scopeId, options) {
    return this.request(
      {
        name: "discover_outcomes",
        route: "GET /v1/outcomes/contexts/{scope_id}/outcomes",
        idempotent: true,
        query: ["context_version"]
      },
      { ...options, scope_id: scopeId }
    );
  }
  /** Download a scope as CSV or Parquet. */
  downloadContext(scopeId, options) {
    return this.request(
      {
        name: "download_context",
        route: "GET /v1/outcomes/contexts/{scope_id}/export",
        idempotent: true,
        query: ["format", "outcome_id", "context_version"],
        reply: "bytes"
      },
      { ...options, scope_id: scopeId }
    );
  }
  /** Delete everything about a player, for good. Their id cannot be used until it is restarted. */
  erasePlayer(playerId, options) {
    return this.request(
      { name: "erase_player", route: "POST /v1/players/{player_id}/erase" },
      { ...options, player_id: playerId }
    );
  }
  /** Report events, which advance objectives in the order of their times, or else in the order given. */
  events(playerId, options) {
    return this.command(
      { name: "events", route: "POST /v1/players/{player_id}/events" },
      { ...options, player_id: playerId }
    );
  }
  /** Download everything that is stored about a player. */
  exportPlayer(playerId, options) {
    return this.request(
      { name: "export_player", route: "GET /v1/players/{player_id}/export", idempotent: true },
      { ...options, player_id: playerId }
    );
  }
  /** Fail a contract, at the cost of its penalty. */
  fail(playerId, contractInstanceId, options) {
    return this.command(
      { name: "fail", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/fail", idempotent: true },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Complete and pay an active contract, whatever its objectives say. Needs a reason. */
  forceComplete(playerId, contractInstanceId, options) {
    return this.command(
      { name: "force_complete", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/force-complete" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Stop a player's play. Support can still correct them. Needs a reason. */
  freeze(playerId, options) {
    return this.command(
      { name: "freeze", route: "POST /v1/players/{player_id}/freeze" },
      { ...options, player_id: playerId }
    );
  }
  /** Give items, experience or reputation. */
  grant(playerId, options) {
    return this.command(
      { name: "grant", route: "POST /v1/players/{player_id}/grants" },
      { ...options, player_id: playerId }
    );
  }
  /** Spend items on a hand-in objective: `amount` of them, or all that it still needs. */
  handIn(playerId, contractInstanceId, options) {
    return this.command(
      { name: "hand_in", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/hand-in" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Register a player with what they hold elsewhere. It pays nothing, and never overwrites one who has played. It replaces an earlier import or, with `merge`, sets only what it names. A `distinct` counter may be given as its values. `pity` has the rolls since the last hit, by pity key, or by table if that has one entry with pity. `period_completions` says how many of the completions were in the present period of their board. */
  import(playerId, options) {
    return this.command(
      { name: "import", route: "POST /v1/players/{player_id}/import" },
      { ...options, player_id: playerId }
    );
  }
  /** Issue a contract. Without a template, the generator picks among the board's offers. */
  issue(playerId, options) {
    return this.command(
      { name: "issue", route: "POST /v1/players/{player_id}/contracts" },
      { ...options, player_id: playerId }
    );
  }
  /** List every stored version, with its size. */
  listContextVersions(options) {
    return this.request(
      { name: "list_context_versions", route: "GET /v1/outcomes/versions", idempotent: true, query: ["season_id"] },
      { ...options }
    );
  }
  /** List a player's contracts in the order of issue. */
  listContracts(playerId, options) {
    return this.request(
      {
        name: "list_contracts",
        route: "GET /v1/players/{player_id}/contracts",
        idempotent: true,
        query: ["status", "cursor", "limit"]
      },
      { ...options, player_id: playerId }
    );
  }
  /** List the messages that used up their attempts. */
  listDeadMessages(webhookId, options) {
    return this.request(
      {
        name: "list_dead_messages",
        route: "GET /v1/webhooks/{webhook_id}/dead",
        idempotent: true,
        query: ["cursor", "limit"]
      },
      { ...options, webhook_id: webhookId }
    );
  }
  /** List every change to a player's standings, with its cause. */
  listDeltas(playerId, options) {
    return this.request(
      {
        name: "list_deltas",
        route: "GET /v1/players/{player_id}/reputation",
        idempotent: true,
        query: ["faction_id", "cursor", "limit"]
      },
      { ...options, player_id: playerId }
    );
  }
  /** List the pack's goals, each in its present period. */
  listGoals(options) {
    return this.request({ name: "list_goals", route: "GET /v1/goals", idempotent: true }, { ...options });
  }
  /** List a player's journal. Under a filter a page may be short or empty: go on until `next_cursor` is null. */
  listJournal(playerId, options) {
    return this.request(
      {
        name: "list_journal",
        route: "GET /v1/players/{player_id}/journal",
        idempotent: true,
        query: ["since", "until", "kind", "template_id", "correlation_id", "order", "cursor", "limit"]
      },
      { ...options, player_id: playerId }
    );
  }
  /** List every named key, oldest first. */
  listKeys(options) {
    return this.request({ name: "list_keys", route: "GET /v1/keys", idempotent: true }, { ...options });
  }
  /** List the mass grants with their progress, latest first. */
  listMassGrants(options) {
    return this.request(
      { name: "list_mass_grants", route: "GET /v1/grants", idempotent: true, query: ["cursor"] },
      { ...options }
    );
  }
  /** Read the catalog of outcome templates. */
  listOutcomeTemplates(options) {
    return this.request(
      { name: "list_outcome_templates", route: "GET /v1/outcomes/templates", idempotent: true },
      { ...options }
    );
  }
  /** List what a contract paid: one outcome if it was completed, and otherwise none. */
  listOutcomes(playerId, contractInstanceId, options) {
    return this.request(
      {
        name: "list_outcomes",
        route: "GET /v1/players/{player_id}/contracts/{contract_instance_id}/outcomes",
        idempotent: true
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** List every version, oldest first. */
  listPackVersions(options) {
    return this.request(
      { name: "list_pack_versions", route: "GET /v1/pack/versions", idempotent: true },
      { ...options }
    );
  }
  /** List the paused templates. */
  listPauses(options) {
    return this.request({ name: "list_pauses", route: "GET /v1/pauses", idempotent: true }, { ...options });
  }
  /** List the goals that have started, with this player's group, contribution and tier in each. */
  listPlayerGoals(playerId, options) {
    return this.request(
      { name: "list_player_goals", route: "GET /v1/players/{player_id}/goals", idempotent: true },
      { ...options, player_id: playerId }
    );
  }
  /** List every player, in the order of their keys. */
  listPlayers(options) {
    return this.request(
      { name: "list_players", route: "GET /v1/players", idempotent: true, query: ["cursor", "limit"] },
      { ...options }
    );
  }
  /** List a player's journal in words, with each number linked to its cause. */
  listStory(playerId, options) {
    return this.request(
      {
        name: "list_story",
        route: "GET /v1/players/{player_id}/story",
        idempotent: true,
        query: ["since", "until", "kind", "template_id", "correlation_id", "order", "cursor", "limit"]
      },
      { ...options, player_id: playerId }
    );
  }
  /** List who gained the most of an item. A reversed contract counts for nothing. */
  listTopEarners(options) {
    return this.request(
      {
        name: "list_top_earners",
        route: "GET /v1/top",
        idempotent: true,
        query: ["item_id", "template_id", "since", "until", "limit"]
      },
      { ...options }
    );
  }
  /** List the webhooks, with how far behind each is. */
  listWebhooks(options) {
    return this.request({ name: "list_webhooks", route: "GET /v1/webhooks", idempotent: true }, { ...options });
  }
  /** Mint a short-lived token. With it a game client can read this player's boards, and do what its scopes add. */
  mintToken(playerId, options) {
    return this.request(
      { name: "mint_token", route: "POST /v1/players/{player_id}/tokens", idempotent: true },
      { ...options, player_id: playerId }
    );
  }
  /** Stop issuing a template at once, and hold the payouts of its active contracts. */
  pauseTemplate(templateId, options) {
    return this.request(
      { name: "pause_template", route: "POST /v1/templates/{template_id}/pause" },
      { ...options, template_id: templateId }
    );
  }
  /** Get the receipt or refusal that a command would get now. Nothing is applied. */
  previewCommand(options) {
    return this.request({ name: "preview_command", route: "POST /v1/preview", idempotent: true }, { ...options });
  }
  /** Delete old versions, and list them. */
  pruneContexts(options) {
    return this.request({ name: "prune_contexts", route: "POST /v1/outcomes/prune" }, { ...options });
  }
  /** Check a pack, sent as YAML or JSON, test its expectations and its effects on players, and put it in force. Contracts already issued keep their terms. */
  publishPack(file, options) {
    return this.request(
      {
        name: "publish_pack",
        route: "POST /v1/pack",
        idempotent: true,
        query: ["reason", "force"],
        headers: ["if_match"]
      },
      { ...options },
      file
    );
  }
  /** Ask `gameContext` and `seasonContext` in GraphQL. Needs the graphql extra. */
  queryGraphql(options) {
    return this.request(
      { name: "query_graphql", route: "POST /v1/outcomes/graphql", idempotent: true },
      { ...options }
    );
  }
  /** Evaluate an expression in every world, or in those where `given` holds. */
  queryOutcomes(options) {
    return this.request({ name: "query_outcomes", route: "POST /v1/outcomes/query", idempotent: true }, { ...options });
  }
  /** Read a board as one player sees it: offers, locked templates and active contracts. */
  readBoard(playerId, boardId, options) {
    return this.request(
      {
        name: "read_board",
        route: "GET /v1/players/{player_id}/boards/{board_id}",
        idempotent: true,
        query: ["fact", "cursor", "limit"]
      },
      { ...options, player_id: playerId, board_id: boardId }
    );
  }
  /** Read a scope's values, a page of worlds at a time. */
  readContext(scopeId, options) {
    return this.request(
      {
        name: "read_context",
        route: "GET /v1/outcomes/contexts/{scope_id}",
        idempotent: true,
        query: ["outcome_id", "context_version", "offset", "limit"]
      },
      { ...options, scope_id: scopeId }
    );
  }
  /** Read several seasons and games at once. Absent scopes are left out. */
  readContexts(options) {
    return this.request(
      {
        name: "read_contexts",
        route: "GET /v1/outcomes/contexts",
        idempotent: true,
        query: ["scope_id", "outcome_id", "context_version", "offset", "limit"]
      },
      { ...options }
    );
  }
  /** Read one contract. */
  readContract(playerId, contractInstanceId, options) {
    return this.request(
      {
        name: "read_contract",
        route: "GET /v1/players/{player_id}/contracts/{contract_instance_id}",
        idempotent: true
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Read every player's journal entries as one stream. */
  readFeed(options) {
    return this.request(
      {
        name: "read_feed",
        route: "GET /v1/feed",
        idempotent: true,
        query: ["cursor", "limit", "wait", "start", "deliveries_only", "inputs"]
      },
      { ...options }
    );
  }
  /** Read a goal's status, total and leaders. */
  readGoal(goalId, options) {
    return this.request(
      { name: "read_goal", route: "GET /v1/goals/{goal_id}", idempotent: true, query: ["group", "at", "leaders"] },
      { ...options, goal_id: goalId }
    );
  }
  /** Read a mass grant's progress. */
  readMassGrant(key, options) {
    return this.request(
      { name: "read_mass_grant", route: "GET /v1/grants/{key}", idempotent: true },
      { ...options, key }
    );
  }
  /** Read Prometheus metrics. Counters cover this server's workers, and gauges the whole database. */
  readMetrics(options) {
    return this.request(
      { name: "read_metrics", route: "GET /metrics", idempotent: true, reply: "text" },
      { ...options }
    );
  }
  /** Read the odds of a reward table, with pity and nested tables. */
  readOdds(tableId, options) {
    return this.request(
      { name: "read_odds", route: "GET /v1/pack/odds/{table_id}", idempotent: true },
      { ...options, table_id: tableId }
    );
  }
  /** Read one outcome template. */
  readOutcomeTemplate(outcomeIdTemplate, options) {
    return this.request(
      { name: "read_outcome_template", route: "GET /v1/outcomes/templates/{outcome_id_template}", idempotent: true },
      { ...options, outcome_id_template: outcomeIdTemplate }
    );
  }
  /** Read the pack. Its `based_on` and the ETag name this version, so an edit of it cannot overwrite a later one. */
  readPack(options) {
    return this.request(
      { name: "read_pack", route: "GET /v1/pack", idempotent: true, query: ["version"] },
      { ...options }
    );
  }
  /** Read the JSON Schema of a pack file. */
  readPackSchema(options) {
    return this.request({ name: "read_pack_schema", route: "GET /v1/pack/schema", idempotent: true }, { ...options });
  }
  /** Read a player's balances, standings and active contracts. */
  readPlayer(playerId, options) {
    return this.request(
      { name: "read_player", route: "GET /v1/players/{player_id}", idempotent: true },
      { ...options, player_id: playerId }
    );
  }
  /** Read all that a player's screen draws: boards, progress, locked rewards, balances, ranks, counters, goals. */
  readQuestLog(playerId, options) {
    return this.request(
      {
        name: "read_quest_log",
        route: "GET /v1/players/{player_id}/quest-log",
        idempotent: true,
        query: ["locale", "fact"]
      },
      { ...options, player_id: playerId }
    );
  }
  /** Read the simulation catalog of a season. */
  readSimulation(seasonId, options) {
    return this.request(
      {
        name: "read_simulation",
        route: "GET /v1/outcomes/seasons/{season_id}/simulation",
        idempotent: true,
        query: ["context_version"]
      },
      { ...options, season_id: seasonId }
    );
  }
  /** Read a player's standing and rank with one faction. */
  readStanding(playerId, factionId, options) {
    return this.request(
      { name: "read_standing", route: "GET /v1/players/{player_id}/standings/{faction_id}", idempotent: true },
      { ...options, player_id: playerId, faction_id: factionId }
    );
  }
  /** Read one webhook. */
  readWebhook(webhookId, options) {
    return this.request(
      { name: "read_webhook", route: "GET /v1/webhooks/{webhook_id}", idempotent: true },
      { ...options, webhook_id: webhookId }
    );
  }
  /** Register a player. Repeating it changes nothing. */
  register(playerId, options) {
    return this.command(
      { name: "register", route: "PUT /v1/players/{player_id}", idempotent: true },
      { ...options, player_id: playerId }
    );
  }
  /** Void, re-term or reverse a template's contracts, a few thousand a call. Totals are those of this call. */
  repairContracts(options) {
    return this.request({ name: "repair_contracts", route: "POST /v1/repairs", query: ["cursor"] }, { ...options });
  }
  /** Replace the catalog of outcome templates. */
  replaceOutcomeTemplates(options) {
    return this.request({ name: "replace_outcome_templates", route: "PUT /v1/outcomes/templates" }, { ...options });
  }
  /** Send dead messages again. */
  replayDeadMessages(webhookId, options) {
    return this.request(
      { name: "replay_dead_messages", route: "POST /v1/webhooks/{webhook_id}/replay" },
      { ...options, webhook_id: webhookId }
    );
  }
  /** Move a standing by a signed amount, with spillover, caps and rank rewards. */
  reputation(playerId, options) {
    return this.command(
      { name: "reputation", route: "POST /v1/players/{player_id}/reputation" },
      { ...options, player_id: playerId }
    );
  }
  /** Redraw a board's untaken offers, or only the one named. */
  reroll(playerId, boardId, options) {
    return this.command(
      { name: "reroll", route: "POST /v1/players/{player_id}/boards/{board_id}/reroll" },
      { ...options, player_id: playerId, board_id: boardId }
    );
  }
  /** Let an erased player start afresh under the same id. Repeating it changes nothing. */
  restart(playerId, options) {
    return this.command(
      { name: "restart", route: "POST /v1/players/{player_id}/restart" },
      { ...options, player_id: playerId }
    );
  }
  /** Issue and pay a paused template again. */
  resumeTemplate(templateId, options) {
    return this.request(
      { name: "resume_template", route: "POST /v1/templates/{template_id}/resume" },
      { ...options, template_id: templateId }
    );
  }
  /** Enable a webhook, and retry its waiting messages now. */
  resumeWebhook(webhookId, options) {
    return this.request(
      { name: "resume_webhook", route: "POST /v1/webhooks/{webhook_id}/resume" },
      { ...options, webhook_id: webhookId }
    );
  }
  /** Move an active contract to the terms of the pack in force, keeping its progress. Needs a reason. */
  reterm(playerId, contractInstanceId, options) {
    return this.command(
      { name: "reterm", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/reterm" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Take back a finished contract's payout or penalty, once. What was already spent is reported as a shortfall. */
  reverse(playerId, contractInstanceId, options) {
    return this.command(
      {
        name: "reverse",
        route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/reverse",
        idempotent: true
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
  /** Stop a mass grant, and queue taking back what players still hold of it. */
  reverseMassGrant(key, options) {
    return this.request(
      { name: "reverse_mass_grant", route: "POST /v1/grants/{key}/reverse" },
      { ...options, key }
    );
  }
  /** Check a pack, sent as YAML or JSON, and list how it differs from the one in force and what that does. */
  reviewPack(file, options) {
    return this.request({ name: "review_pack", route: "POST /v1/pack/diff", idempotent: true }, { ...options }, file);
  }
  /** Revoke a key and the player tokens that it minted. Its name stays taken. */
  revokeKey(name, options) {
    return this.request({ name: "revoke_key", route: "DELETE /v1/keys/{name}" }, { ...options, name });
  }
  /** Publish an earlier version's content as a new version. */
  rollbackPack(options) {
    return this.request(
      { name: "rollback_pack", route: "POST /v1/pack/rollback", headers: ["if_match"] },
      { ...options }
    );
  }
  /** Make a new signing secret. For a day, requests carry the old one's signature too. */
  rotateWebhookSecret(webhookId, options) {
    return this.request(
      { name: "rotate_webhook_secret", route: "POST /v1/webhooks/{webhook_id}/rotate-secret" },
      { ...options, webhook_id: webhookId }
    );
  }
  /** Set an objective's progress outright. Needs a reason. */
  setProgress(playerId, contractInstanceId, objectiveId, options) {
    return this.command(
      {
        name: "set_progress",
        route: "PUT /v1/players/{player_id}/contracts/{contract_instance_id}/objectives/{objective_id}"
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId, objective_id: objectiveId }
    );
  }
  /** Set a standing outright. Nothing spills over and no rank pays. */
  setStanding(playerId, factionId, options) {
    return this.command(
      { name: "set_standing", route: "PUT /v1/players/{player_id}/standings/{faction_id}" },
      { ...options, player_id: playerId, faction_id: factionId }
    );
  }
  /** Set the time for every process on this database. Exists only under --test-clock. */
  setTestClock(options) {
    return this.request({ name: "set_test_clock", route: "POST /v1/test/clock" }, { ...options });
  }
  /** Take items, never below zero. */
  spend(playerId, options) {
    return this.command(
      { name: "spend", route: "POST /v1/players/{player_id}/spends" },
      { ...options, player_id: playerId }
    );
  }
  /** Queue a grant to everyone or to a list of players. The worker pays each once. */
  startMassGrant(options) {
    return this.request({ name: "start_mass_grant", route: "POST /v1/grants" }, { ...options });
  }
  /** Let a frozen player play again. Needs a reason. */
  unfreeze(playerId, options) {
    return this.command(
      { name: "unfreeze", route: "POST /v1/players/{player_id}/unfreeze" },
      { ...options, player_id: playerId }
    );
  }
  /** Publish the body (CSV, .xlsx or Parquet) as a scope's next version. With `season_id`, the scope is a game. To join several files with the same columns, such as the chains of a Stan fit, send them as a multipart form. */
  uploadContext(scopeId, file, options) {
    return this.request(
      {
        name: "upload_context",
        route: "POST /v1/outcomes/contexts/{scope_id}",
        query: ["season_id", "ignore", "decimal_mark", "encoding", "sheet"]
      },
      { ...options, scope_id: scopeId },
      file
    );
  }
  /** End an active contract with no penalty, and return what was handed in. Needs a reason. */
  void(playerId, contractInstanceId, options) {
    return this.command(
      { name: "void", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/void" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId }
    );
  }
};

// src/events.ts
async function* serverSentEvents(parts) {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const part of parts) {
    const events = (unfinished + decoder.decode(part, { stream: true })).split("\n\n");
    unfinished = events.pop() ?? "";
    for (const event of events) {
      yield Object.fromEntries(Array.from(event.matchAll(/(?:^|\n)(\w+): ?([^\n]*)/g), (field) => field.slice(1)));
    }
  }
}

// src/client.ts
var FOREVER = Number.POSITIVE_INFINITY;
var POLL_SECONDS = 20;
var HEARTBEAT_MS = 15e3;
var FEED = {
  name: "read_feed",
  route: "GET /v1/feed",
  idempotent: true,
  query: ["cursor", "wait", "start", "limit", "deliveries_only", "inputs"]
};
var STREAM = { name: "stream_player", route: "GET /v1/players/{player_id}/stream", query: ["after"] };
var Client = class extends Operations {
  /** The feed's pages, for ever and through any outage. Store each `next_cursor` with the work done for it. */
  async *follow({ cursor, ...options } = {}) {
    for (; ; ) {
      const fields = { ...options, cursor, wait: cursor ? POLL_SECONDS : 0 };
      const page = await this.request(FEED, fields, void 0, FOREVER);
      if (page.next_cursor !== cursor) {
        cursor = page.next_cursor;
        yield page;
      }
    }
  }
  /**
   * A player's changes after the `seq` in `after`, or from now on. It reconnects for ever, and misses nothing.
   * A change of the kind `reset` says to read the player's state again.
   */
  async *stream(playerId, { after, signal } = {}) {
    const attempt = { lane: this.otherLane, timeoutMs: this.timeoutMs + HEARTBEAT_MS, signal };
    const newCall = () => new Call(STREAM.name, { player_id: playerId }, FOREVER, this.onRetry);
    let lastId = after;
    for (let call = newCall(); ; ) {
      try {
        const parts = this.transport.stream(requestOf(STREAM, { player_id: playerId, after: lastId }), attempt);
        for await (const { id, event, data } of serverSentEvents(parts)) {
          if (event === "end") {
            const problem = JSON.parse(data ?? "{}");
            if (problem.status !== 401) throw errorOf(problem.status, problem);
            continue;
          }
          call = newCall();
          lastId = id ?? lastId;
          if (!data) continue;
          if (event === "reset") yield { ...JSON.parse(data), kind: "reset", recorded_at: (/* @__PURE__ */ new Date()).toISOString() };
          else if (!event) yield JSON.parse(data);
        }
        throw new NoReply("The stream was closed.");
      } catch (error) {
        if (!(error instanceof QuestledgerError)) throw error;
        error.mayHaveApplied = false;
        await sleep(call.waitAfter(error), signal);
      }
    }
  }
};
async function* paginate(read) {
  for (let cursor; ; ) {
    const page = await read(cursor);
    yield* page.items;
    if (page.next_cursor === null || page.has_more === false) return;
    cursor = page.next_cursor;
  }
}

// src/webhooks.ts
var InvalidWebhook = class extends Error {
  name = "InvalidWebhook";
};
async function verifyWebhook(secret, body, headers, { toleranceSeconds = 300 } = {}) {
  const given = headers instanceof Headers ? [...headers] : Object.entries(headers);
  const [id, timestamp, signatures] = ["id", "timestamp", "signature"].map(
    (part) => given.flatMap(([name, value]) => name.toLowerCase() === `webhook-${part}` ? value ?? [] : []).join(" ")
  );
  if (!id || !signatures || !/^\d+$/.test(timestamp ?? "")) {
    throw new InvalidWebhook("The header webhook-id, webhook-timestamp or webhook-signature is missing or malformed.");
  }
  if (Math.abs(Date.now() / 1e3 - Number(timestamp)) > toleranceSeconds) {
    throw new InvalidWebhook(`The timestamp is more than ${toleranceSeconds} seconds from now.`);
  }
  const text = typeof body === "string" ? body : new TextDecoder().decode(body);
  const signed = new TextEncoder().encode(`${id}.${timestamp}.${text}`);
  const raw = bytesOf(secret.trim().replace(/^whsec_/, ""));
  const key = await crypto.subtle.importKey("raw", raw, { name: "HMAC", hash: "SHA-256" }, false, ["verify"]);
  for (const [, signature = ""] of signatures.matchAll(/(?:^| )v1,([A-Za-z0-9+/]{43}=)/g)) {
    if (await crypto.subtle.verify("HMAC", key, bytesOf(signature), signed)) return JSON.parse(text);
  }
  throw new InvalidWebhook("The signature does not match the body and the secret.");
}
function bytesOf(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
export {
  Client,
  InvalidWebhook,
  NoReply,
  QuestledgerError,
  Refused,
  Unavailable,
  paginate,
  verifyWebhook
};
