// The plain cycle through the TypeScript client, for clients.py: settings on standard input, figures on standard output.
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";

// Imported as data, because Node takes a .js file outside a package for CommonJS.
const bundle = new URL("../../entrypoints/console/assets/questledger-client.js", import.meta.url);
const source = `${readFileSync(bundle)}\n//# sourceURL=${bundle}`;
const { Client } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
const { url, key, callers, seconds, players } = await json(process.stdin);
const ledger = new Client(url, key);

async function play(seconds) {
  const [deadline, latencies] = [performance.now() + seconds * 1000, []];
  const call = async () => {
    while (performance.now() < deadline) {
      const at = Math.floor(Math.random() * players.length);
      [players[at], players[players.length - 1]] = [players.at(-1), players[at]];
      const [player, started] = [players.pop(), performance.now()];
      const { contract } = await ledger.issue(player, { template_id: "escort" });
      const issued = performance.now();
      await ledger.complete(player, contract.contract_instance_id);
      latencies.push(issued - started, performance.now() - issued);
      players.push(player);
    }
  };
  await Promise.all(Array.from({ length: callers }, call));
  return latencies;
}

const warmUp = await play(1);
const [started, before] = [performance.now(), process.cpuUsage()];
const latencies = await play(seconds);
const { user, system } = process.cpuUsage(before);
const run = { seconds: (performance.now() - started) / 1000, cpu_s: (user + system) / 1e6 };
const median_ms = latencies.sort((a, b) => a - b)[latencies.length >> 1];
console.log(JSON.stringify({ ...run, cycles: latencies.length / 2, warm_up_cycles: warmUp.length / 2, median_ms }));
