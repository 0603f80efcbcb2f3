/** For each story of the evaluation, a function that does what its description says. */
export const SOLUTIONS = {
  "text-1": (text) => text.match(/\S+/g)?.length ?? 0,
  "text-2": (text, most) => ([...text].length <= most ? text : `${[...text].slice(0, most - 1).join("")}…`),
  "text-3": (text) =>
    text
      .normalize("NFD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, ""),
  "text-4": (line) => {
    if (line.split('"').length % 2 === 0) throw new SyntaxError("An open quote");
    return [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)].map(
      ([, quoted, bare]) => bare ?? quoted.replaceAll('""', '"'),
    );
  },
  "text-5": (text, width) => {
    const lines = [];
    for (const word of text.match(/\S+/g) ?? [])
      lines.push(lines.at(-1)?.length + word.length < width ? `${lines.pop()} ${word}` : word);
    return lines;
  },
  "ledger-1": (cents) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" }),
  "ledger-2": (text) => {
    if (!/^\$?\d+(\.\d\d?)?$/.test(text)) throw new SyntaxError("Not an amount");
    return Math.round(Number(text.replace("$", "")) * 100);
  },
  "ledger-3": (transfers, name) =>
    transfers.reduce((sum, { from, to, cents }) => sum + cents * ((to === name) - (from === name)), 0),
  "ledger-4": (cents, weights) => {
    if (weights.length === 0) throw new RangeError("No weights");
    const whole = weights.reduce((a, b) => a + b);
    const shares = weights.map((weight) => Math.floor((cents * weight) / whole));
    const losers = [...weights.keys()].sort((a, b) => ((cents * weights[b]) % whole) - ((cents * weights[a]) % whole));
    for (const index of losers.slice(0, cents - shares.reduce((a, b) => a + b))) shares[index]++;
    return shares;
  },
  "ledger-5": (transfers) => {
    const balances = new Map();
    return transfers.findIndex(({ from, to, cents }) => {
      balances.set(to, (balances.get(to) ?? 0) + cents).set(from, (balances.get(from) ?? 0) - cents);
      return from !== "bank" && balances.get(from) < 0;
    });
  },
  "calendar-1": (year, month) => new Date(Date.UTC(year, month, 0)).getUTCDate(),
  "calendar-2": (date, months) => {
    const [year, month, day] = date.split("-").map(Number);
    return new Date(Math.min(Date.UTC(year, month - 1 + months, day), Date.UTC(year, month + months, 0)))
      .toISOString()
      .slice(0, 10);
  },
  "calendar-3": (date, count) => {
    const at = new Date(date);
    for (let left = Math.abs(count); left > 0; left -= at.getUTCDay() % 6 ? 1 : 0)
      at.setUTCDate(at.getUTCDate() + Math.sign(count));
    return at.toISOString().slice(0, 10);
  },
  "calendar-4": (slots) => {
    const merged = [];
    for (const [start, end] of slots.toSorted((a, b) => a[0] - b[0]))
      if (start <= merged.at(-1)?.[1]) merged.at(-1)[1] = Math.max(end, merged.at(-1)[1]);
      else merged.push([start, end]);
    return merged;
  },
  "calendar-5": (busy, [opens, closes], length) => {
    let at = opens;
    for (const [start, end] of busy.toSorted((a, b) => a[0] - b[0])) if (start < at + length) at = Math.max(at, end);
    return at + length <= closes ? [at, at + length] : null;
  },
  "packages-1": (a, b) => Math.sign(a.localeCompare(b, "en", { numeric: true })),
  "packages-2": (version, part) => {
    const raised = ["major", "minor", "patch"].indexOf(part);
    if (raised < 0) throw new RangeError("No such part");
    return version
      .split(".")
      .map((number, index) => (index < raised ? number : index === raised ? Number(number) + 1 : 0))
      .join(".");
  },
  "packages-3": (version, range) => {
    const least = range.replace(/^[~^]/, "");
    const parts = least.split(".");
    const fixed = { "~": 2, "^": parts.findIndex(Number) + 1 || 3 }[range[0]] ?? 3;
    return (
      `${version}.`.startsWith(`${parts.slice(0, fixed).join(".")}.`) &&
      version.localeCompare(least, "en", { numeric: true }) >= 0
    );
  },
  "packages-4": (graph, name) => {
    const seen = new Set([name]);
    for (const each of seen) for (const other of graph[each] ?? []) seen.add(other);
    return [...seen].slice(1).sort();
  },
  "packages-5": (graph) => {
    const [names, order] = [Object.keys(graph).sort(), []];
    while (order.length < names.length) {
      const next = names.find((name) => !order.includes(name) && graph[name].every((other) => order.includes(other)));
      if (!next) throw new RangeError("A cycle");
      order.push(next);
    }
    return order;
  },
};
