/** One HTTP request, by `fetch` or, on Node, by `node:http`, which takes a fraction of the time. */
import type { Request } from "./request.js";

/** A request under way. `cancel` makes whatever waits for it throw. */
export interface Exchange {
  reply: Promise<{ status: number; retryAfter: string | null | undefined; read(): Promise<Part> }>;
  cancel(): void;
}

type Part = { done: true } | { done?: false; value: Uint8Array<ArrayBuffer> };

/** Send a request to a whole URL. */
export function start(url: string, request: Request): Exchange {
  // Unlike an import, this does not trouble a bundler.
  const http = globalThis.process?.getBuiltinModule?.(url.startsWith("https:") ? "node:https" : "node:http");
  const { method, headers, body } = request;
  if (!http || typeof body === "object") return startFetch(url, request);
  const sent = (http as typeof import("node:http")).request(url, { method, headers });
  const reply: Exchange["reply"] = new Promise((resolve, reject) => {
    sent.on("error", reject).on("response", (received) => {
      const parts = received[Symbol.asyncIterator]();
      const retryAfter = received.headers["retry-after"];
      resolve({ status: received.statusCode ?? 0, retryAfter, read: () => parts.next() });
    });
  });
  // Given text, Node would encode the headers as UTF-8 along with it.
  sent.end(body && Buffer.from(body));
  return { reply, cancel: () => sent.destroy() };
}

function startFetch(url: string, { method, headers, body }: Request): Exchange {
  const controller = new AbortController();
  const options = { method, headers, body: body ?? null, redirect: "manual", signal: controller.signal } as const;
  const reply = fetch(url, options).then((received) => {
    const reader = received.body?.getReader();
    const read = async (): Promise<Part> => reader?.read() ?? { done: true };
    return { status: received.status, retryAfter: received.headers.get("retry-after"), read };
  });
  return { reply, cancel: () => controller.abort() };
}
