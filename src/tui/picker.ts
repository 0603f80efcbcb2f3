import { type Cell, cyan, dim, paragraph, table } from "./text.ts";

export interface PickerShape<Item> {
  headings: string[];
  whenEmpty: string;
  idOf(item: Item): string;
  cellsOf(item: Item): Cell[];
}

/** A table with one row chosen. The choice stays with its item when the rows change places. */
export class Picker<Item> {
  #items: Item[] | undefined;
  #chosenId: string | undefined;
  readonly #shape: PickerShape<Item>;

  constructor(shape: PickerShape<Item>) {
    this.#shape = shape;
  }

  set items(items: Item[]) {
    this.#items = items;
    this.move(0);
  }

  get chosen(): Item | undefined {
    return this.#items?.[this.#index];
  }

  move(by: number): void {
    const items = this.#items ?? [];
    const item = items[Math.max(0, Math.min(items.length - 1, this.#index + by))];
    this.#chosenId = item === undefined ? undefined : this.#shape.idOf(item);
  }

  lines(width: number, height: number): string[] {
    const { headings, whenEmpty, cellsOf } = this.#shape;
    if (!this.#items?.length) return paragraph(this.#items ? whenEmpty : "Loading ...", width, dim);
    const [index, room] = [this.#index, Math.max(1, height - 1)];
    const start = index - (index % room);
    const lines = table(headings, this.#items.slice(start, start + room).map(cellsOf), width - 2);
    return lines.map((line, row) => (row - 1 === index - start ? cyan("> ") : "  ") + line);
  }

  get #index(): number {
    return Math.max(0, this.#items?.findIndex((item) => this.#shape.idOf(item) === this.#chosenId) ?? 0);
  }
}
