export * from "./quality-reports.ts";
export * from "./security-reports.ts";
export * from "./timing-reports.ts";
