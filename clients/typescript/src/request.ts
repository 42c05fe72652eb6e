/** Requests, from the arguments of a call. */
import type { Fields } from "./retries.js";

/** A route, as the generated methods describe it. `query` and `headers` name the fields that go there. */
export interface Route {
  name: string;
  route: string;
  idempotent?: boolean;
  query?: string[];
  headers?: string[];
  reply?: "bytes" | "text" | "nothing";
}

/** A request that any server can be sent. */
export interface Request {
  method: string;
  target: string;
  headers: Record<string, string>;
  body?: BodyInit;
}

export const JSON_BODY = { "content-type": "application/json" };

/** Fields fill in the path, the query and the headers, and the rest are the body. */
export function requestOf(route: Route, fields: Fields, file?: BodyInit): Request {
  const [method = "", path = ""] = route.route.split(" ");
  const rest = new Map(Object.entries(fields).filter(([, value]) => value !== undefined));
  const take = (name: string) => {
    const value = rest.get(name);
    rest.delete(name);
    return [value ?? []].flat().map(String);
  };
  let target = path.replace(/{(\w+)}/g, (_, name: string) => segment(name, take(name)[0] ?? ""));
  const query = new URLSearchParams(route.query?.flatMap((name) => take(name).map((value) => [name, value])));
  target += String(query) && `?${query}`;
  const headers: Record<string, string> = Object.fromEntries(
    route.headers?.flatMap((name) => take(name).map((value) => [name.replaceAll("_", "-"), headerValue(value)])) ?? [],
  );
  if (file !== undefined) {
    return { method, target, headers: { ...headers, "content-type": "application/octet-stream" }, body: file };
  }
  if (!rest.size) return { method, target, headers };
  if (method === "GET") throw new TypeError(`\`${route.name}\` does not take ${[...rest.keys()].join(" or ")}.`);
  return { method, target, headers: { ...headers, ...JSON_BODY }, body: encode(Object.fromEntries(rest)) };
}

/** JSON. Refuses what would silently become `null` or `{}`, which the server takes for a field's default. */
export function encode(fields: Fields): string {
  for (const [name, value] of Object.entries(fields)) {
    if (value instanceof Map || (typeof value === "number" && !Number.isFinite(value))) {
      throw new TypeError(`\`${name}\` cannot be ${value}.`);
    }
  }
  return JSON.stringify(fields);
}

/** Text as UTF-8, since `fetch` sends one byte for each character of a header. */
export function headerValue(text: string): string {
  const bytes = new TextEncoder().encode(text);
  if (bytes.some((byte) => byte < 32 || byte === 127)) throw new TypeError("A header cannot hold a control character.");
  return String.fromCharCode(...bytes);
}

function segment(name: string, value: string): string {
  // Such a path would name another route.
  if (["", ".", ".."].includes(value)) throw new TypeError(`\`${name}\` cannot be "${value}".`);
  return encodeURIComponent(value);
}
