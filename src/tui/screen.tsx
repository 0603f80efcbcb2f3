// Built as an ES module of its own, so it may share types with the rest but no class or state.
import { Box, renderToString, Text } from "ink";
import type { ReactNode } from "react";
import type { Frame } from "./frame.ts";

/** The alternate screen, with pastes marked, no cursor, and no wrapping where the terminal finds a row wider than we do. */
const ENTER = "\x1b[?1049h\x1b[?2004h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[?7h\x1b[?2004l\x1b[?1049l\x1b[?25h";
const CLEAR = "\x1b[2J\x1b[H";

export interface Screen {
  draw(frame: Frame): void;
  /** Forgets what was drawn, as after a resize, when the terminal has moved it. */
  reset(): void;
  close(): void;
}

/** Ink lays a frame out, and only the rows that changed are written. Its own updates lose their place on a full screen. */
export function openScreen(terminal: NodeJS.WriteStream): Screen {
  let drawn: string[] = [];
  terminal.write(ENTER + CLEAR);
  return {
    draw(frame): void {
      const rows = renderToString(<View {...frame} />, { columns: frame.columns }).split("\n");
      const changes = rows.map((row, index) => (row === drawn[index] ? "" : `\x1b[${index + 1}H\x1b[2K${row}`));
      drawn = rows;
      terminal.write(changes.join(""));
    },
    reset(): void {
      drawn = [];
      terminal.write(CLEAR);
    },
    close: () => void terminal.write(LEAVE),
  };
}

function View({ columns, tabs, body, height, notice, input, border, footer: [left, right] }: Frame): ReactNode {
  return (
    <Box flexDirection="column" width={columns}>
      <Lines lines={[tabs]} height={2} />
      <Lines lines={body} height={height} />
      <Lines lines={notice} />
      <Box borderStyle="round" borderColor={border} paddingX={1}>
        <Lines lines={input} />
      </Box>
      <Box justifyContent="space-between" height={1}>
        <Text wrap="truncate">{left}</Text>
        <Text wrap="truncate">{right}</Text>
      </Box>
    </Box>
  );
}

function Lines({ lines, height = lines.length }: { lines: string[]; height?: number }): ReactNode {
  return (
    <Box flexDirection="column" height={height}>
      {lines.map((line, row) => (
        <Text key={row} wrap="truncate">
          {line || " "}
        </Text>
      ))}
    </Box>
  );
}
