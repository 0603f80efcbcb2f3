const ROWS_PER_STATEMENT = 500;

/** Runs a statement for each part of a list that may be too long for one, and joins their rows. */
export async function inParts<Item, Row>(
  items: readonly Item[],
  run: (part: Item[]) => Promise<Row[]>,
  size = ROWS_PER_STATEMENT,
): Promise<Row[]> {
  const rows: Row[][] = [];
  for (let start = 0; start < items.length; start += size) rows.push(await run(items.slice(start, start + size)));
  return rows.flat();
}
