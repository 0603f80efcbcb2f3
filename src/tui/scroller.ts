/** Blocks of lines, of which only those in sight are ever asked for. */
export interface Blocks {
  length: number;
  lines(index: number): string[];
}

interface Position {
  block: number;
  line: number;
}

/** A window on some blocks. At their end it follows what is added; anywhere else it stays put. */
export class Scroller {
  #top: Position | undefined;

  showsEnd(blocks: Blocks, height: number): boolean {
    return !this.#top || !isBefore(this.#top, lastTop(blocks, height));
  }

  toStart(): void {
    this.#top = { block: 0, line: 0 };
  }

  toEnd(): void {
    this.#top = undefined;
  }

  by(lines: number, blocks: Blocks, height: number): void {
    const last = lastTop(blocks, height);
    const top = moved(this.#top ?? last, lines, blocks);
    this.#top = isBefore(top, last) ? top : undefined;
  }

  window(blocks: Blocks, height: number): string[] {
    const last = lastTop(blocks, height);
    const top = this.#top && isBefore(this.#top, last) ? this.#top : last;
    const shown: string[] = [];
    for (let { block, line } = top; block < blocks.length && shown.length < height; block++, line = 0)
      shown.push(...blocks.lines(block).slice(line, line + height - shown.length));
    return shown;
  }
}

function lastTop(blocks: Blocks, height: number): Position {
  return moved({ block: blocks.length, line: 0 }, -height, blocks);
}

function isBefore(a: Position, b: Position): boolean {
  return a.block < b.block || (a.block === b.block && a.line < b.line);
}

function moved(from: Position, by: number, blocks: Blocks): Position {
  let [block, line] = [Math.min(from.block, blocks.length), from.line + by];
  while (line < 0 && block > 0) line += blocks.lines(--block).length;
  while (block < blocks.length && line >= blocks.lines(block).length) line -= blocks.lines(block++).length;
  return { block, line: Math.max(0, line) };
}
