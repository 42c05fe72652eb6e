import { type FeedPage, Operations, type PlayerChange, type Problem } from "./api.js";
import type { CallOptions } from "./caller.js";
import { errorOf, NoReply, QuestledgerError } from "./errors.js";
import { serverSentEvents } from "./events.js";
import { requestOf } from "./request.js";
import { Call, sleep } from "./retries.js";

const FOREVER = Number.POSITIVE_INFINITY;
const POLL_SECONDS = 20;
// The server sends a comment this often.
const HEARTBEAT_MS = 15_000;
const FEED = {
  name: "read_feed",
  route: "GET /v1/feed",
  idempotent: true,
  query: ["cursor", "wait", "start", "limit", "deliveries_only", "inputs"],
};
const STREAM = { name: "stream_player", route: "GET /v1/players/{player_id}/stream", query: ["after"] };

type FeedOptions = Omit<NonNullable<Parameters<Operations["readFeed"]>[0]>, "wait">;

/** A method for each route. Share one among all callers, so that their calls share requests. */
export class Client extends Operations {
  /** The feed's pages, for ever and through any outage. Store each `next_cursor` with the work done for it. */
  async *follow({ cursor, ...options }: FeedOptions = {}): AsyncGenerator<FeedPage, never> {
    for (;;) {
      // Without a cursor, a retry of a long wait would start at a later `now`.
      const fields = { ...options, cursor, wait: cursor ? POLL_SECONDS : 0 };
      const page: FeedPage = await this.request(FEED, fields, undefined, FOREVER);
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
  async *stream(
    playerId: string,
    { after, signal }: { after?: number | undefined } & CallOptions = {},
  ): AsyncGenerator<PlayerChange, never> {
    const attempt = { lane: this.otherLane, timeoutMs: this.timeoutMs + HEARTBEAT_MS, signal };
    const newCall = () => new Call(STREAM.name, { player_id: playerId }, FOREVER, this.onRetry);
    let lastId: number | string | undefined = after;
    for (let call = newCall(); ; ) {
      try {
        const parts = this.transport.stream(requestOf(STREAM, { player_id: playerId, after: lastId }), attempt);
        for await (const { id, event, data } of serverSentEvents(parts)) {
          if (event === "end") {
            const problem: Problem = JSON.parse(data ?? "{}");
            // The next request gets a new token if there is a way to, and is refused if not.
            if (problem.status !== 401) throw errorOf(problem.status, problem);
            continue;
          }
          call = newCall();
          lastId = id ?? lastId;
          if (!data) continue;
          if (event === "reset") yield { ...JSON.parse(data), kind: "reset", recorded_at: new Date().toISOString() };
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
}

/** Every item of every page, as in `paginate((cursor) => ledger.listJournal("p1", { cursor }))`. */
export async function* paginate<Item>(
  read: (cursor: string | undefined) => Promise<{ items: Item[]; next_cursor: string | null; has_more?: boolean }>,
): AsyncGenerator<Item, void> {
  for (let cursor: string | undefined; ; ) {
    const page = await read(cursor);
    yield* page.items;
    if (page.next_cursor === null || page.has_more === false) return;
    cursor = page.next_cursor;
  }
}
