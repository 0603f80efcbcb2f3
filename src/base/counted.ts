/** Such as "1 file" or "2,000 files". */
export function counted(amount: number, noun: string): string {
  // The first toLocaleString of a process takes 15 ms.
  return `${String(amount).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${amount === 1 ? "" : "s"}`;
}
