/** The fields of each whole server-sent event. Questledger ends lines with LF, and gives a field one line. */
export async function* serverSentEvents(parts: AsyncIterable<Uint8Array>): AsyncGenerator<Record<string, string>> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const part of parts) {
    const events = (unfinished + decoder.decode(part, { stream: true })).split("\n\n");
    unfinished = events.pop() ?? "";
    for (const event of events) {
      yield Object.fromEntries(Array.from(event.matchAll(/(?:^|\n)(\w+): ?([^\n]*)/g), (field) => field.slice(1)));
    }
  }
}
