/** Against real servers, which tests/e2e/clients/test_typescript.py starts. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, InvalidWebhook, paginate, Refused, verifyWebhook } from "questledger-client";

const { url, doomedUrl, doomedGroup, key, webhook } = JSON.parse(process.env.GIVEN ?? "{}");
const ledger = new Client(url, key);
const gold = { items: { gold: 1 } };

test("when a server is killed midway, all is paid once, and the feed and the stream miss nothing", async (context) => {
  const [players, cycles] = [Array.from({ length: 40 }, (_, number) => `ts ${number}`), 6];
  const [watched = "", entries] = [players[0], 1 + 3 * cycles];
  const cursor = (await ledger.readFeed({ start: "now" })).next_cursor;
  const retried = new Set<string>();
  let perhapsApplied = 0;
  // The first server is then the first choice of the feed and the stream.
  context.mock.method(Math, "random", () => 0);
  const both = new Client([doomedUrl, url], key, {
    onRetry(operation, _, error) {
      retried.add(operation);
      perhapsApplied += Number(error.mayHaveApplied);
    },
  });
  await Promise.all(players.map((player) => both.register(player)));
  const [fed, streamed]: [string[], number[]] = [[], []];
  const follow = async () => {
    for await (const page of both.follow({ cursor })) {
      fed.push(...page.items.map((entry) => `${entry.player_id} ${entry.seq}`));
      if (fed.length >= players.length * entries) return;
    }
  };
  const watch = async () => {
    for await (const change of both.stream(watched, { after: 1 }))
      if (streamed.push(change.seq) === entries - 1) return;
  };
  let completed = 0;
  const play = async (player: string) => {
    for (let cycle = 0; cycle < cycles; cycle++) {
      const { contract } = await both.issue(player, { template_id: "escort" });
      await Promise.all([both.complete(player, contract.contract_instance_id), both.grant(player, gold)]);
      if (++completed === 2 * players.length) process.kill(-doomedGroup, "SIGKILL");
    }
  };

  await Promise.all([follow(), watch(), ...players.map(play)]);

  for (const player of players) {
    const { items, seq } = await ledger.readPlayer(player);
    assert.deepEqual([items, seq], [{ gold: 6 * cycles }, entries]);
  }
  assert.equal(new Set(fed).size, players.length * entries);
  assert.deepEqual(
    streamed,
    Array.from({ length: entries - 1 }, (_, number) => number + 2),
  );
  assert.ok(perhapsApplied > 0 && retried.has("stream_player"));
});

test("refusals are typed, keys are taken, and pages are followed", async () => {
  await ledger.register("ts é");
  const refusal = await ledger.spend("ts é", gold).catch((error) => error);
  await Promise.all(["a", "a", "b", "c"].map((idempotency_key) => ledger.grant("ts é", { ...gold, idempotency_key })));
  const seqs = [];
  for await (const { seq } of paginate((cursor) => ledger.listJournal("ts é", { cursor, kind: ["grant"], limit: 2 }))) {
    seqs.push(seq);
  }

  assert.ok(refusal instanceof Refused && refusal.code === "insufficient_items");
  assert.deepEqual(refusal.problem.shortfall, [{ item_id: "gold", current: 0, needed: 1 }]);
  assert.deepEqual(seqs, [2, 3, 4]);
  assert.match(await ledger.readMetrics(), /questledger/);
  await assert.rejects(ledger.reviewPack("itmes: {}"), { code: "invalid_pack" });
});

test("a webhook is verified, and an altered or old one is not", async () => {
  const { secret, body, headers } = webhook;

  assert.equal((await verifyWebhook(secret, Buffer.from(body), headers)).seq, 7);
  assert.equal((await verifyWebhook(secret, body, new Headers(headers))).seq, 7);
  await assert.rejects(verifyWebhook(secret, `${body} `, headers), InvalidWebhook);
  await assert.rejects(verifyWebhook("whsec_b3RoZXI=", body, headers), InvalidWebhook);
  await assert.rejects(verifyWebhook(secret, body, {}), InvalidWebhook);
  await assert.rejects(verifyWebhook(secret, body, headers, { toleranceSeconds: 0 }), /timestamp/);
});
