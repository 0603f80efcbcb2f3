import type { Diagnostic, Position } from "vscode-languageserver-protocol";
import type { Environment } from "../base/environment.ts";
import type { ColumnUnit, Document, Spot } from "./document.ts";

/** Just enough of a language's syntax to tell which mentions of a name are worth asking a server about. */
export interface Syntax {
  /** The text with spaces in place of its comments and strings. */
  withoutProse(text: string): string;
  /** Import statements, matched once the prose is blanked out. */
  imports?: RegExp;
}

/** Where a server is about to run. */
export interface Site {
  workspaceRoot: string;
  /** The project's root. */
  root: string;
  /** The server's program, as a real path. */
  program: string;
  /** A folder that this server may write to, kept between its runs on this project. */
  cache: string;
  /** A folder that we may write to, and the server may only read. */
  setup: string;
  /** The worker's own environment, to locate toolchains by. The server does not get it. */
  env: Environment;
  /** The folders of the workspace that hold one of the server's root markers. */
  projects(): string[];
  /** The workspace's files whose names match, ignored by git or not. */
  filesLike(name: RegExp): string[];
  /** What a command prints when it runs in the project, sandboxed. Undefined if it fails. */
  outputOf(command: string): Promise<string | undefined>;
}

export interface Launch {
  args: string[];
  env?: Record<string, string>;
  /** Folders outside the workspace that the server needs, such as a package cache. */
  readable?: string[];
  initializationOptions?: Record<string, unknown>;
  /** Answers `workspace/configuration`. */
  settings?: Record<string, unknown>;
  /** A command that checks the whole project. It runs with the server's access. */
  checker?: string[];
  /** Why this server's searches of this project can't be complete. */
  gap?: string;
  /** The files that its build lists, where it indexes no others. */
  compiled?: ReadonlySet<string>;
  /** An index that outlasts the server, and is not redone for a file when only what the file includes has changed. */
  index?: { isStale: boolean; discard(): void };
  /** Where an open file costs much memory. */
  maxOpenFiles?: number;
  /** Overrides the spec's `ready`. */
  ready?: ReadySignal;
}

/** How a server says that it has loaded its project. */
export type ReadySignal =
  /** It holds each request back until it can answer. */
  | { by: "blocking" }
  | { by: "log"; pattern: RegExp }
  /** The end of the work whose title matches. */
  | { by: "progress"; title: RegExp }
  /** `experimental/serverStatus` says `quiescent`. */
  | { by: "status" }
  /** For servers that we know nothing of: no work in progress. */
  | { by: "quiet" };

export interface Early {
  /** The title of the work before whose end it can answer nothing. */
  after?: RegExp;
  /** The extensions of other files that a build may compile or include. */
  alsoCompiles?: string[];
  /** Whether the loaded project could use the name in a way that a search of the code for it does not show. */
  mayHideUses(name: string, documentsWith: (text: string) => Promise<Document[]>): Promise<boolean>;
}

/** A file that has the name in code, at places that the server did not list as references. */
export interface Unlisted {
  document: Document;
  mentions: Spot[];
  /** Whether the server listed nothing at all in this file. */
  isSilent: boolean;
  declaration: Spot;
  /** Whether the symbol is named through a value, or on its own. */
  reach: "member" | "global";
  root: string;
  compiled: Launch["compiled"];
  /** Whether any folder of the workspace has a file of this name. */
  hasFile(name: string): boolean;
}

export interface CheckerRun {
  exitCode: number;
  output: string;
  errors: string;
}

export interface DiagnosticsChannel {
  document: Document;
  uri: string;
  /** The project's root. */
  root: string;
  nameOf(path: string): string;
  /** An offset of the document, as the server would give it. */
  positionOf(offset: number): Position;
  request<Result>(method: string, params: object): Promise<Result>;
  /** Runs the launch's `checker` on the files as they are now. */
  runChecker(): Promise<CheckerRun>;
}

export interface Published {
  diagnostics: Diagnostic[];
  version: number | undefined;
}

export interface Checked {
  diagnostics: Diagnostic[];
  /** Why there may be more. */
  gap?: string | undefined;
}

/** Everything that is particular to one language server. */
export interface ServerSpec {
  name: string;
  /** Language ids, by file extension. */
  languages: Record<string, string>;
  /** The extensions of files that can hold this language, but that the server does not read. */
  embeddedIn?: string[];
  syntax: Syntax;
  /** Names on PATH or absolute paths, best first. */
  programs: string[];
  /** The line that installs it. */
  install: string;
  launch(site: Site): Launch | Promise<Launch>;
  /** It never runs a project's code, so the user's own checkout needs no sandbox. */
  onlyReads?: boolean;

  /** The nearest folder with one of these is a file's project. */
  rootMarkers: string[];
  /** Whether a folder further up gathers the projects below it into one. */
  gathersProjects?(folder: string): boolean;
  /** One server takes the whole workspace, and searches just the projects in which a file is open. */
  searchesOpenProjects?: boolean;
  /** A change to a file of such a name starts the server afresh. */
  restartOn: RegExp;
  /** Files that are not code, but that code may import or embed. */
  dataFiles?: RegExp;
  /** Marks code that names other files, whose coming and going the server does not notice. */
  embedsFiles?: RegExp;
  /** An import that has failed stays so for a while after its file appears, so a new file starts the server afresh. */
  missesNewFiles?: boolean;
  /** It acts on file events before the next request. Other servers are sent the text of each changed file. */
  followsFileEvents?: boolean;
  /**
   * It compiles each file that is opened, which reaches its index only by the time that its diagnostics are published.
   * It does not notice when one of the `headers` that the file includes has changed.
   */
  compilesOpenFiles?: { headers: RegExp };

  ready: ReadySignal;
  /** Where loading is slow: how references may be proven complete from the text before it is over. */
  early?: Early;
  /** A log line that means it is still running but can no longer answer. */
  hollowLog?: RegExp;
  /** Work of this title stays in progress for as long as the project fails to load. */
  troubleProgress?: RegExp;

  columns?: ColumnUnit;
  /** It counts a byte order mark as a column of the first line. */
  countsBom?: boolean;
  /** How a name is best looked up: in outlines of files, which it may not need open, or in its index. */
  findsNames?: "open-outlines" | "outlines" | "index";
  /** The mentions that the server may have overlooked, as opposed to ruled out. Each is checked on its own. */
  blindSpots(unlisted: Unlisted): Spot[];
  /** In code that it does not compile, it offers anything of the same name as the definition. */
  guessesDefinitions?: boolean;
  /** The usual causes of a name that it can't resolve. */
  whyUnresolved?: string;
  /** After `import a as b`, it does not count the uses of `b` among those of `a`. */
  omitsAliases?: boolean;
  /** Other words by which a file may import the declaration. */
  aliases?(declaration: Spot): string[];

  /** For servers whose standard diagnostics are incomplete or can't be told from stale ones. */
  diagnose?(channel: DiagnosticsChannel): Promise<Checked>;
  /** Why its diagnostics never amount to "no errors". */
  diagnosticsGap?: string;
}
