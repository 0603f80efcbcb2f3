export interface Batched<Item> {
  add(item: Item): void;
  /** Hands over at once whatever is waiting. */
  flush(): void;
}

/** Hands over the first item at once, and those that follow it closely in one batch every `everyMs`. */
export function batched<Item>(everyMs: number, take: (items: Item[]) => void): Batched<Item> {
  const waiting: Item[] = [];
  let timer: NodeJS.Timeout | undefined;
  function flush(): void {
    clearTimeout(timer);
    timer = waiting.length > 0 ? setTimeout(flush, everyMs).unref() : undefined;
    if (timer) take(waiting.splice(0));
  }
  return {
    flush,
    add(item): void {
      waiting.push(item);
      if (!timer) flush();
    },
  };
}
