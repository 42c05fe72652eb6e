// A game client. It draws the quest log, follows the stream, and plays with a token. It holds no key and no rules.
import { Client } from "./questledger-client.js"; // With a bundler, from "questledger-client".

const byId = (id) => document.getElementById(id);
const say = (text) => byId("news").replaceChildren(text);
const report = (error) => say(error.problem?.detail ?? error.message);
addEventListener("error", (event) => report(event.error));

/** Call the game's own backend, which is backend.py. */
async function backend(path) {
  const reply = await fetch(`/play/${path}`, { method: "POST" });
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply;
}

const signIn = async () => (await backend("token")).json();
const { player_id: player } = await signIn();
// The client asks for a token when it needs one, and again when that expires.
const ledger = new Client(location.origin, async () => (await signIn()).token);
let log;

/** `append` adds a string as text, so no name is ever read as HTML. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A button that sends a command. It draws nothing: the stream says when something has changed. */
function button(label, command, disabled = false) {
  const made = element("button", { disabled }, label);
  made.onclick = () => {
    made.disabled = true;
    command()
      .catch(report)
      .finally(() => (made.disabled = false));
  };
  return made;
}

const nameOf = (id) => (log.items[id] ?? log.counters[id] ?? log.factions[id])?.name ?? id;
const amounts = (items = {}, sign = "") =>
  Object.entries(items).map(([id, amount]) => `${amount > 0 ? sign : ""}${amount} ${nameOf(id)}`);

/** An offer or a contract: its terms, a bar for each objective, and what can be done with it. */
function card(offer, className, ...actions) {
  const prizes = [...amounts(offer.reward.items), ...(offer.reward.tables || offer.choose ? ["a prize"] : [])];
  const terms = `${offer.cost ? `Costs ${amounts(offer.cost.items).join(", ")}. ` : ""}Pays ${prizes.join(", ")}.`;
  const bars = Object.entries(offer.objectives).map(([id, { name, current: value, target: max }]) =>
    element("label", {}, `${name ?? id}: ${value} of ${max}`, element("progress", { max, value })),
  );
  const title = element("h3", {}, offer.name ?? offer.template_id);
  return element("article", { className }, title, element("p", {}, terms), ...bars, element("div", {}, ...actions));
}

function activeCard(contract) {
  const isFinished = Object.values(contract.objectives).every(({ current, target }) => current >= target);
  const claim = button("Claim", () => ledger.claim(player, { template_id: contract.template_id }), !isFinished);
  const abandon = button("Abandon", () => ledger.abandon(player, contract.contract_instance_id));
  return card(contract, "active", claim, abandon);
}

function offerCard(offer) {
  const { template_id, objectives, choose, cost } = offer;
  const take = () => ledger.issue(player, { template_id });
  if (Object.keys(objectives).length) return card(offer, "", button("Take", take));
  // A claim takes the cost and pays the reward in one command.
  const claim = (label, choice) => button(label, () => ledger.claim(player, { template_id, choice }));
  const choices = Object.entries(choose ?? {}).map(([id, { items }]) => claim(amounts(items).join(", ") || id, id));
  return card(offer, "", ...(choose ? choices : [claim(cost ? "Buy" : "Claim")]));
}

function lockedCard(offer) {
  const [{ kind, id, needed }] = offer.unmet;
  const reason = needed?.min ? `Needs ${nameOf(id)}: ${needed.min}` : "Not available";
  return card(offer, "locked", kind === "max_per_period" ? "No more until the reset" : reason);
}

function drawBoard([id, { name, active, offers, locked }]) {
  const cards = [...active.map(activeCard), ...offers.map(offerCard), ...locked.map(lockedCard)];
  return element("section", {}, element("h2", {}, name ?? id), ...cards);
}

let latestRead;
async function redraw() {
  const read = ledger.readQuestLog(player, { locale: navigator.language });
  latestRead = read;
  const fresh = await read;
  if (read !== latestRead) return;
  log = fresh;
  const held = Object.entries(log.items).filter(([, { balance }]) => balance);
  byId("items").replaceChildren(...held.map(([id, { balance }]) => element("li", {}, `${nameOf(id)}: ${balance}`)));
  byId("boards").replaceChildren(
    ...Object.entries(log.boards)
      .filter(([, { client }]) => client)
      .map(drawBoard),
  );
}

// A client never reports events. It asks its backend to act.
byId("act").onclick = () => backend("load-crate").catch(report);

// The demo's link carries a ticket that signs in to the console.
const query = new URLSearchParams({ next: `/console/players/${player}`, ticket: location.hash.slice(1) });
byId("console").href = `/console/sign-in?${query}`;
byId("console").append(`See ${player} in the console`);

await redraw();
// Energy that regenerates, a new day and a new pack are not in the stream.
setInterval(() => redraw().catch(report), 30_000);
for await (const change of ledger.stream(player, { after: log.seq })) {
  await redraw();
  const isIdle = change.kind === "events" && !change.progress;
  say(isIdle ? "That crate counted for no contract." : amounts(change.items, "+").join(", "));
}
