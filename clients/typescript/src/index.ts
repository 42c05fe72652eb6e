export type * from "./api.js";
export type { CallOptions, ClientOptions } from "./caller.js";
export { Client, paginate } from "./client.js";
export { NoReply, QuestledgerError, Refused, Unavailable } from "./errors.js";
export type { Key } from "./transport.js";
export { InvalidWebhook, verifyWebhook } from "./webhooks.js";
