import type { Assertion, Style } from "../syntax/assertions.ts";

type Forms = Partial<Record<Style, string>> & {
  /** For `assert`, which has no `.not`. */
  refute?: string;
  /** The matchers of any style that mean this. */
  names: string;
};

const compared = (names: string, jest: string, chai: string, operator: string): Forms => ({
  names,
  jest: `${jest}($b)`,
  chai: `be.${chai}($b)`,
  assert: `ok($(a) ${operator} $(b))`,
  refute: `ok(!($(a) ${operator} $(b)))`,
});

const is = (names: string, value: string): Forms => ({
  names,
  jest: `toBe(${value})`,
  chai: value === "NaN" ? "be.NaN" : `equal(${value})`,
  assert: `strictEqual($a, ${value})`,
  refute: `notStrictEqual($a, ${value})`,
});

/** `$a` is the value, `$b` what is expected, and `$(a)` the same in brackets where it needs them. */
const FORMS: Forms[] = [
  is("toBe equal equals eq strictEqual notStrictEqual notEqual", "$b"),
  is("toBeNull null isNull", "null"),
  is("toBeUndefined toBeDefined undefined isUndefined", "undefined"),
  is("true isTrue", "true"),
  is("false isFalse", "false"),
  is("toBeNaN NaN isNaN", "NaN"),
  {
    names: "toEqual toStrictEqual eql eqls deepEqual deepStrictEqual notDeepEqual notDeepStrictEqual",
    jest: "toEqual($b)",
    chai: "deep.equal($b)",
    assert: "deepStrictEqual($a, $b)",
    refute: "notDeepStrictEqual($a, $b)",
  },
  { names: "toBeTruthy toBeFalsy ok isOk", jest: "toBeTruthy()", chai: "be.ok", assert: "ok($a)", refute: "ok(!$(a))" },
  {
    names: "toContain include includes contain contains",
    jest: "toContain($b)",
    chai: "include($b)",
    assert: "ok($(a).includes($b))",
    refute: "ok(!$(a).includes($b))",
  },
  {
    names: "toMatch match matches doesNotMatch",
    jest: "toMatch($b)",
    chai: "match($b)",
    assert: "match($a, $b)",
    refute: "doesNotMatch($a, $b)",
  },
  {
    names: "toHaveLength length lengthOf",
    jest: "toHaveLength($b)",
    chai: "have.lengthOf($b)",
    assert: "strictEqual($(a).length, $b)",
    refute: "notStrictEqual($(a).length, $b)",
  },
  {
    names: "toThrow toThrowError throw throws doesNotThrow",
    jest: "toThrow($b)",
    chai: "throw($b)",
    assert: "throws($a, $b)",
    refute: "doesNotThrow($a)",
  },
  compared("toBeGreaterThan above gt greaterThan isAbove", "toBeGreaterThan", "above", ">"),
  compared("toBeGreaterThanOrEqual least gte isAtLeast", "toBeGreaterThanOrEqual", "at.least", ">="),
  compared("toBeLessThan below lt lessThan isBelow", "toBeLessThan", "below", "<"),
  compared("toBeLessThanOrEqual most lte isAtMost", "toBeLessThanOrEqual", "at.most", "<="),
  compared("toBeInstanceOf instanceOf instanceof", "toBeInstanceOf", "instanceOf", "instanceof"),
];

const BY_NAME = new Map(FORMS.flatMap((forms) => forms.names.split(" ").map((name) => [name, forms])));
const PLAIN_FLAG = /^(not|to|be|been|is|that|and|has|have|at|deep|resolves|rejects)$/;

/** The assertion in another style, from the code of its parts. Nothing, if that style has no equal of it. */
export function restyle(assertion: Assertion, style: Style, actual: string, expected: string): string | undefined {
  const {
    flags,
    chained,
    expected: [first],
  } = assertion;
  const isLiteralText = first?.type === "StringLiteral" || first?.type === "TemplateLiteral";
  const isDeep = flags.includes("deep");
  const isReject = assertion.matcher === "rejects" || flags.includes("rejects");
  const matcher =
    assertion.matcher === "rejects"
      ? "throws"
      : isDeep && /^eq/.test(assertion.matcher)
        ? "eql"
        : assertion.matcher === "toMatch" && isLiteralText
          ? "toContain"
          : assertion.matcher;
  const forms = BY_NAME.get(matcher);
  const isThrow = forms?.jest === "toThrow($b)";
  if (
    !forms ||
    chained ||
    !flags.every((flag) => PLAIN_FLAG.test(flag)) ||
    (isDeep && matcher !== "eql") ||
    (isReject && !isThrow)
  )
    return undefined;
  // Only assert takes a function or an object that describes the error.
  if (isThrow && first && /Function|^Object/.test(first.type)) return undefined;
  if (assertion.style === "chai" && first?.type === "ObjectExpression" && forms.jest === "toContain($b)")
    return undefined;

  const negated = assertion.negated !== (matcher === "toBeFalsy" || matcher === "toBeDefined");
  const a = flags.includes("resolves") ? `await ${actual}` : actual;
  // Given text, assert.throws would take it for its own message and check nothing.
  const isAssert = style === "assert" || (isReject && style === "chai");
  const byText = isThrow && isAssert && first && first.type !== "RegExpLiteral" && !/^[A-Z]\w*[a-z]$/.test(expected);
  const b = byText
    ? `(error) => error.message.includes(${expected})`
    : isThrow && isLiteralText && assertion.style === "assert"
      ? ""
      : expected;
  const fill = (form = ""): string =>
    (b ? form : form.replace(", $b", "")).replace(/\$\(([ab])\)|\$([ab])/g, (_, operand?: string, plain?: string) => {
      const code = (operand ?? plain) === "a" ? a : b;
      return operand && !/^[\w$.]+(\([^()]*\))?$/.test(code) ? `(${code})` : code;
    });
  if (isReject && negated) return undefined;
  if (isReject) return isAssert ? fill("assert.rejects($a, $b)") : fill("expect($a).rejects.toThrow($b)");
  if (isAssert) return `assert.${fill(negated ? forms.refute : forms.assert)}`;
  return `expect(${a})${style === "chai" ? ".to" : ""}${negated ? ".not" : ""}.${fill(forms[style])}`;
}
