/** Checks a webhook's signature, as Standard Webhooks specifies. */
import type { JournalEntry } from "./api.js";

/** The request is not a recent one from the holder of the secret. */
export class InvalidWebhook extends Error {
  override name = "InvalidWebhook";
}

/** The entry in a webhook's request. `body` is as it arrived, not parsed and written again. */
export async function verifyWebhook(
  secret: string,
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
  { toleranceSeconds = 300 } = {},
): Promise<JournalEntry> {
  const given = headers instanceof Headers ? [...headers] : Object.entries(headers);
  const [id, timestamp, signatures] = ["id", "timestamp", "signature"].map((part) =>
    given.flatMap(([name, value]) => (name.toLowerCase() === `webhook-${part}` ? (value ?? []) : [])).join(" "),
  );
  if (!id || !signatures || !/^\d+$/.test(timestamp ?? "")) {
    throw new InvalidWebhook("The header webhook-id, webhook-timestamp or webhook-signature is missing or malformed.");
  }
  if (Math.abs(Date.now() / 1000 - Number(timestamp)) > toleranceSeconds) {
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

function bytesOf(base64: string) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
