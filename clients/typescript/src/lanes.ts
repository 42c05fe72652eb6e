/** Sharing requests: the commands that are made while a request is in flight go in the next one. */
import { errorOf, NoReply, QuestledgerError, Refused } from "./errors.js";
import { JSON_BODY, type Request } from "./request.js";
import { type Call, isTemporary } from "./retries.js";
import type { Attempt, Server, Transport } from "./transport.js";

const MAX_COMMANDS = 500;
// At up to three bytes each, under the 1 MiB that proxies commonly allow.
const MAX_CHARACTERS = 2 ** 18;

/** A command that is yet to be answered. Its `payload` is a request of its own, or its JSON for a batch. */
export interface Command {
  call: Call;
  playerId: string;
  payload: Request | string;
  signal: AbortSignal | undefined;
  resolve(receipt: unknown): void;
  reject(error: unknown): void;
}

interface Result {
  status: number;
  body: unknown;
  retry_after?: number;
}

/**
 * The commands of some players, with one request in flight.
 * A player's command is sent only once their last one is answered, so that no retry can change their order.
 */
export class Lane {
  private readonly ready: Command[] = [];
  private readonly byPlayer = new Map<string, Command[]>();
  private isSending = false;

  constructor(
    private readonly transport: Transport,
    private readonly attempt: Attempt,
  ) {}

  /** Queue a command behind those of its player. */
  submit(command: Command): void {
    const queue = this.byPlayer.get(command.playerId);
    if (queue) {
      queue.push(command);
    } else {
      this.byPlayer.set(command.playerId, [command]);
      this.makeReady(command);
    }
  }

  private makeReady(command: Command): void {
    this.ready.push(command);
    if (!this.isSending) {
      this.isSending = true;
      queueMicrotask(() => void this.sendAll());
    }
  }

  private async sendAll(): Promise<void> {
    while (this.ready.length) {
      const batch = this.nextBatch();
      if (batch.length) await this.sendAndAnswer(batch);
    }
    this.isSending = false;
  }

  private nextBatch(): Command[] {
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

  private async sendAndAnswer(batch: Command[]): Promise<void> {
    const server = this.transport.serverFor(this.attempt.lane);
    let results: Result[];
    try {
      results = await this.send(server, batch);
    } catch (error) {
      for (const command of batch) this.fail(command, copyOf(error));
      return;
    }
    batch.forEach((command, position) => {
      const { status, body, retry_after } = results[position] ?? { status: 502, body: undefined };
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

  private async send(server: Server, batch: Command[]): Promise<Result[]> {
    const payloads = batch.map((command) => command.payload);
    if (typeof payloads[0] === "object") {
      return [{ status: 200, body: await this.transport.json(payloads[0], this.attempt, server) }];
    }
    const request = { method: "POST", target: "/v1/batch", headers: JSON_BODY, body: `{"commands":[${payloads}]}` };
    return [...(await this.transport.json<{ results: Result[] }>(request, this.attempt, server)).results];
  }

  private fail(command: Command, error: QuestledgerError): void {
    // For a command this is certain, whatever `sent` says.
    if (error instanceof Refused && error.code === "store_unavailable") error.mayHaveApplied = false;
    try {
      setTimeout(() => this.makeReady(command), command.call.waitAfter(error));
    } catch (final) {
      command.reject(final);
      this.release(command);
    }
  }

  private release({ playerId }: Command): void {
    const queue = this.byPlayer.get(playerId) ?? [];
    queue.shift();
    if (queue[0]) this.ready.push(queue[0]);
    else this.byPlayer.delete(playerId);
  }
}

/** An error for one command of a failed batch, which will get that command's key. */
function copyOf(error: unknown): QuestledgerError {
  if (!(error instanceof QuestledgerError)) return new NoReply(`The reply is not a batch's: ${error}`);
  const copy = error instanceof Refused ? new Refused(error.problem) : new NoReply(error.message, error);
  return Object.assign(copy, error);
}
