// Built as an ES module of its own, so it may share types with the rest but no class or state.
import { Writable } from "node:stream";
import { Box, type Instance, render, Text } from "ink";
import type { ReactNode } from "react";
import type { Frame } from "./frame.ts";

/** The alternate screen, with pastes marked. */
const ENTER = "\x1b[?1049h\x1b[?2004h";
const LEAVE = "\x1b[?2004l\x1b[?1049l\x1b[?25h";
const CLEAR = "\x1b[2J\x1b[H";

export interface Screen {
  draw(frame: Frame): void;
  /** Forgets what was drawn, as after a resize, when the terminal has moved it. */
  reset(): void;
  close(): void;
}

export function openScreen(terminal: NodeJS.WriteStream): Screen {
  let ink: Instance | undefined;
  // Told of a resize or of the height, ink would wipe the scrollback to redraw a frame that no longer fits.
  const output = new Writable({
    write(chunk, _encoding, done): void {
      terminal.write(chunk);
      done();
    },
  });
  const reset = (): void => {
    ink?.unmount();
    ink = undefined;
    terminal.write(CLEAR);
  };
  terminal.write(ENTER + CLEAR);
  return {
    draw(frame): void {
      const stdout = Object.assign(output, { isTTY: true, columns: frame.columns, rows: Number.POSITIVE_INFINITY });
      const options = {
        stdout: stdout as NodeJS.WriteStream,
        patchConsole: false,
        exitOnCtrlC: false,
        incrementalRendering: true,
        maxFps: 120,
      };
      if (ink) ink.rerender(<View {...frame} />);
      else ink = render(<View {...frame} />, options);
    },
    reset,
    close(): void {
      reset();
      terminal.write(LEAVE);
    },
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
