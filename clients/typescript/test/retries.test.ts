/** Against replies that a real server rarely gives. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Client, Unavailable } from "questledger-client";

type Reply = [status: number, body: unknown, headers?: Record<string, string>] | "hang up" | "hang";

const gold = { items: { gold: 1 } };
const ok = { status: 200, body: { seq: 1 } };
const problem = (status: number, code: string) => ({ status, code, detail: code });
const refused = (status: number, code: string) => ({ status, body: problem(status, code) });

/** A server that gives these replies in turn, and then accepts every batch. */
async function scripted(...replies: Reply[]) {
  const requests: { path: string | undefined; headers: IncomingHttpHeaders; keys: string[]; at: number }[] = [];
  const server = createServer(async (request, response) => {
    const commands: { idempotency_key: string }[] = JSON.parse((await text(request)) || "{}").commands ?? [];
    const keys = commands.map((command) => command.idempotency_key);
    requests.push({ path: request.url, headers: request.headers, keys, at: performance.now() });
    const reply = replies.shift() ?? [200, { results: keys.map(() => ok) }];
    if (reply === "hang up") response.destroy();
    if (typeof reply === "string") return;
    response.writeHead(reply[0], reply[2]).end(typeof reply[1] === "string" ? reply[1] : JSON.stringify(reply[1]));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  after(() => server.closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

test("a command is repeated with the same key", async () => {
  const failures: Reply[] = [
    "hang up",
    [502, "Bad gateway"],
    [200, "<html>"],
    [200, { results: [] }],
    [200, { results: [refused(503, "commit_unknown")] }],
  ];
  for (const failure of failures) {
    const { url, requests } = await scripted(failure);
    assert.equal((await new Client(url, "key").grant("p1", gold)).seq, 1);
    assert.ok(requests[0]?.keys[0]);
    assert.deepEqual(requests[1]?.keys, requests[0].keys);
  }
});

test("Retry-After is obeyed in a header and in a result", async () => {
  const gap = async (reply: Reply) => {
    const { url, requests } = await scripted(reply);
    await new Client(url, "key").grant("p1", gold);
    return Number(requests[1]?.at) - Number(requests[0]?.at);
  };
  const gaps = await Promise.all([
    gap([429, problem(429, "overloaded"), { "retry-after": "1" }]),
    gap([200, { results: [{ ...refused(503, "store_unavailable"), retry_after: 1 }] }]),
  ]);
  assert.ok(Math.min(...gaps) >= 1000);
});

test("calls share a request, and a retry holds back only its own player", async () => {
  const { url, requests } = await scripted([200, { results: [refused(503, "write_conflict"), ok] }]);
  const ledger = new Client(url, "key", { connections: 1 });
  await Promise.all(["a1", "a2", "b1", "b2"].map((key) => ledger.grant(key.charAt(0), { idempotency_key: key })));
  assert.deepEqual(
    requests.map((request) => request.keys),
    [["a1", "b1"], ["b2"], ["a1"], ["a2"]],
  );
});

test("a server that hangs is left for another", async () => {
  const [hung, other] = [await scripted("hang"), await scripted()];
  const ledger = new Client([hung.url, other.url], "key", { timeoutMs: 500, connections: 1 });
  await ledger.grant("p1", gold);
  await ledger.grant("p1", gold);
  assert.deepEqual(
    hung.requests.map((request) => request.keys),
    [other.requests[0]?.keys],
  );
});

test("giving up tells each caller their key, and that it may have applied", async () => {
  const { url, requests } = await scripted("hang up");
  const ledger = new Client(url, "key", { retryForMs: 0, connections: 1 });
  const errors = await Promise.all(["a", "b"].map((player) => ledger.grant(player, gold).catch((error) => error)));
  assert.ok(errors.every((error) => error instanceof Unavailable && error.mayHaveApplied));
  assert.deepEqual(
    errors.map((error) => error.idempotencyKey),
    requests[0]?.keys,
  );
});

test("a write that takes no key is repeated only while it cannot have applied", async () => {
  const { url, requests } = await scripted([503, problem(503, "store_unavailable")], "hang up");
  await assert.rejects(new Client(url, "key").rollbackPack(), Unavailable);
  assert.equal(requests.length, 2);
});

test("an aborted command that was not sent is dropped", async () => {
  const [{ url, requests }, controller] = [await scripted(), new AbortController()];
  const ledger = new Client(url, "key");
  const calls = ["a", "b", "c"].map((key) =>
    ledger.grant("p1", { idempotency_key: key, signal: key === "b" ? controller.signal : undefined }),
  );
  controller.abort();
  assert.equal((await Promise.allSettled(calls))[1]?.status, "rejected");
  assert.deepEqual(
    requests.map((request) => request.keys),
    [["a"], ["c"]],
  );
});

test("a token uses each command's own route, and is renewed when it expires", async () => {
  const { url, requests } = await scripted([401, problem(401, "token_expired")], [200, {}]);
  let minted = 0;
  const ledger = new Client(`${url}/game/`, async () => `qlp_${++minted}`);
  await ledger.handIn("a b?", "c/1", { objective_id: "ore", idempotency_key: "é" });
  await assert.rejects(ledger.issue(".."), TypeError);
  await assert.rejects(ledger.issue("p1", { idempotency_key: "k\r\n" }), TypeError);
  assert.deepEqual(
    requests.map(({ path, headers }) => [path, headers.authorization, headers["idempotency-key"]]),
    [1, 2].map((token) => ["/game/v1/players/a%20b%3F/contracts/c%2F1/hand-in", `Bearer qlp_${token}`, "\xc3\xa9"]),
  );
});

test("a token that never comes is asked for again", async () => {
  const { url, requests } = await scripted([200, {}]);
  let asked = 0;
  const ledger = new Client(url, () => (asked++ ? "qlp_1" : new Promise<string>(() => {})), { timeoutMs: 300 });
  await ledger.claim("p1", { template_id: "potion" });
  assert.deepEqual([asked, requests[0]?.headers.authorization], [2, "Bearer qlp_1"]);
});

test("a value that JSON cannot hold is not sent as an empty one", async () => {
  const { url, requests } = await scripted();
  for (const ledger of [new Client(url, "key"), new Client(url, "qlp_1")]) {
    await assert.rejects(ledger.handIn("p1", "c1", { objective_id: "ore", amount: Number.NaN }), /`amount` cannot/);
    await assert.rejects(ledger.grant("p1", { items: new Map([["gold", 1]]) as never }), /`items` cannot/);
  }
  assert.equal(requests.length, 0);
});

test("a stream resumes after its last whole event", async () => {
  const expired = problem(401, "token_expired");
  const { url, requests } = await scripted(
    [200, "retry: 1000\nid: 6-a1\n\n:\n\n"],
    [200, 'id: 7-b2\ndata: {"seq":7,"kind":"grant"}\n\nid: 8\ndata: {"se'],
    [200, `event: reset\nid: 3-c3\ndata: {"seq":3}\n\nevent: end\ndata: ${JSON.stringify(expired)}\n\n`],
    [401, expired],
  );
  const seen: string[] = [];
  const watch = async () => {
    for await (const { seq, kind } of new Client(url, "qlp_1").stream("p1")) seen.push(`${seq} ${kind}`);
  };
  await assert.rejects(watch, { code: "token_expired" });
  assert.deepEqual(seen, ["7 grant", "3 reset"]);
  assert.deepEqual(
    requests.map((request) => request.path?.split("?")[1]),
    [undefined, "after=6-a1", "after=7-b2", "after=3-c3"],
  );
});
