import type { Diagnostic, FullDocumentDiagnosticReport } from "vscode-languageserver-protocol";
import { unlessAborted } from "../base/unless-aborted.ts";
import { ServerLost } from "./connection.ts";
import type { Document } from "./document.ts";
import type { Inquiry } from "./inquiry.ts";
import type { Answer, Problem } from "./questions.ts";
import type { Checked } from "./server-spec.ts";
import type { Session } from "./session.ts";
import { uriOf } from "./uris.ts";

const SEVERITIES = ["error", "warning", "information", "hint"] as const;
const MAX_REPORTED = 20;
/** Hints that say that a file is not checked at all. */
const UNCHECKED = new Set<unknown>(["unlinked-file"]);

/** The problems of the file as it is now: never those of an earlier version, and never none for want of waiting. */
export async function problemsIn(inquiry: Inquiry, document: Document): Promise<Problem[]> {
  const session = await inquiry.sessionFor(document.path);
  if (session.hasMissedFiles && session.spec.embedsFiles?.test(document.text)) {
    void session.connection.stop();
    throw new ServerLost("Files kept coming and going during the check", false);
  }
  session.files.open(document.path);
  await inquiry.untilReady(session);
  const { diagnostics, gap } = await inquiry.remember(session, `diagnostics ${document.path}`, () =>
    fresh(inquiry, session, document),
  );
  inquiry.addGapsOf(session);
  for (const reason of [gap, session.spec.diagnosticsGap]) if (reason) inquiry.addGap(reason);
  for (const { code, message } of diagnostics)
    if (UNCHECKED.has(code)) inquiry.addGap(textOf(message).split("\n")[0] ?? "");

  return diagnostics
    .map(({ range, severity = 1, message, code }) => ({
      ...inquiry.place({ document, offset: session.offsetOf(document, range.start) }),
      severity: SEVERITIES[severity - 1] ?? "error",
      message: textOf(message),
      ...(code != null && { code: String(code) }),
    }))
    .filter(({ severity }) => severity !== "hint")
    .sort((a, b) => a.line - b.line || a.column - b.column);
}

const textOf = (message: Diagnostic["message"]): string => (typeof message === "string" ? message : message.value);

async function fresh(inquiry: Inquiry, session: Session, document: Document): Promise<Checked> {
  const { path } = document;
  const { state, connection, spec } = session;
  const uri = uriOf(path);
  const request = <Result>(method: string, params: object): Promise<Result> =>
    inquiry.request<Result>(session, method, params);
  if (spec.diagnose) {
    return spec.diagnose({
      ...{ document, uri, root: session.root, request },
      nameOf: (file) => inquiry.sources.nameOf(file),
      positionOf: (offset) => session.positionOf({ document, offset }),
      runChecker: () => unlessAborted(session.checker.result(), inquiry.signal),
    });
  }
  if (state.capabilities.diagnosticProvider) {
    const { items } = await request<FullDocumentDiagnosticReport>("textDocument/diagnostic", { textDocument: { uri } });
    return { diagnostics: items };
  }

  if (spec.compilesOpenFiles) return { diagnostics: state.published.get(path)?.diagnostics ?? [] };

  state.published.delete(path);
  const version = session.files.resend(path);
  const isCurrent = (): boolean =>
    state.published.has(path) && (state.published.get(path)?.version ?? version) >= version;
  await connection.until(isCurrent, inquiry.signal);
  const published = state.published.get(path);
  const gap =
    published?.version === undefined ? `${spec.name} does not say which version of the file it checked` : undefined;
  return { diagnostics: published?.diagnostics ?? [], gap };
}

/** Takes a file's diagnostics now, and again when the result is called, to tell what an edit in between added. */
export async function reportOnEdit(
  check: () => Promise<Answer | undefined>,
): Promise<() => Promise<string | undefined>> {
  const before = await check();
  return async () => {
    const after = await check();
    if (!after) return undefined;
    if (!after.diagnostics) return `The file was not checked for errors: ${after.reason}`;
    const serious = after.diagnostics.filter(({ severity }) => severity !== "information");
    const added = addedSince(before?.diagnostics ?? [], serious);
    const doubt = after.reason && `The file was not fully checked for errors: ${after.reason}`;
    if (added.length === 0) return doubt;
    const lines = added
      .slice(0, MAX_REPORTED)
      .map(({ file, line, column, severity, message }) => `${file}:${line}:${column}: ${severity}: ${message}`);
    const rest = added.length > MAX_REPORTED ? [`and ${added.length - MAX_REPORTED} more`] : [];
    const title = before && !before.diagnostics ? "Problems in this file:" : "New problems after this edit:";
    return [title, ...lines, ...rest, ...(doubt ? [doubt] : [])].join("\n");
  };
}

/** Edits move lines, so a problem is matched by its message: first on the same text, then anywhere. */
function addedSince(before: Problem[], after: Problem[]): Problem[] {
  const unmatched = new Set(before);
  const claims = (isSame: (old: Problem) => boolean): boolean => {
    const old = [...unmatched].find(isSame);
    return old !== undefined && unmatched.delete(old);
  };
  return after
    .filter(({ message, text }) => !claims((old) => old.message === message && old.text === text))
    .filter(({ message }) => !claims((old) => old.message === message));
}
