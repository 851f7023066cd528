// All that is printed passes through here, since a model's names may hold anything.

/** Controls, line breaks and the marks that reorder text. The escapes are JSON's, so JSON stays valid. */
const printable = (text: string) =>
  text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    // A reader such as `head` has had all that it wants.
    if (error.code === 'EPIPE') return;
    process.exitCode = 1;
    if (stream === process.stdout) printError(`can't print: ${error.message}`);
  });
}

export function print(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function printError(message: string): void {
  process.stderr.write(`weftnn: ${printable(message)}\n`);
}

/** JSON has no BigInt, NaN or infinity, so what a number can't hold becomes a string. */
export const toJson = (value: unknown) =>
  JSON.stringify(value, (_, item: unknown) => {
    if (typeof item === 'bigint') return Number.isSafeInteger(Number(item)) ? Number(item) : String(item);
    return typeof item === 'number' && !Number.isFinite(item) ? String(item) : item;
  });

let statusShownAt = -Infinity;

/** Replaces the line of progress, on a terminal only. `detail` may change as often as it likes. */
export function showStatus(task: string, detail?: string): void {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === 'dumb' || (detail && performance.now() < statusShownAt + 100)) return;
  statusShownAt = performance.now();
  const text = printable(detail ? `${task}: ${detail}` : task);
  stderr.write(`\r${text.slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
}

const LONGEST_NAME = 80;

/** A converter names a fused layer after all of its parts, which can fill a screen. Both ends tell it from others. */
export function shorten(name: string): string {
  const letters = [...name];
  if (letters.length <= LONGEST_NAME) return name;
  return `${letters.slice(0, LONGEST_NAME - 33).join('')}...${letters.slice(-30).join('')}`;
}

/** Indented columns. Those that hold only figures are set to the right. */
export function table(rows: (string | number)[][], heading?: string[]): string[] {
  const cells = [...(heading ? [heading] : []), ...rows].map((row) => row.map((cell) => printable(String(cell))));
  const columns = (cells[0] ?? []).map((_, i) => ({
    width: cells.reduce((most, row) => Math.max(most, row[i]!.length), 0),
    isRight: rows.every((row) => /^([\d.,]+( ?(%|[kMGT]?B?|ms))?)?$/.test(String(row[i]))),
  }));
  const pad = (cell: string, i: number) => cell[columns[i]!.isRight ? 'padStart' : 'padEnd'](columns[i]!.width);
  return cells.map((row) => `  ${row.map(pad).join('  ')}`.trimEnd());
}

/** Three digits, and a metric prefix. */
export function formatAmount(amount: number, unit = ''): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(Number(amount.toPrecision(3)), 1)) / 3), 4);
  return `${Number((amount / 1000 ** power).toPrecision(3))} ${['', 'k', 'M', 'G', 'T'][power]}${unit}`.trim();
}

export const formatMs = (ms: number) => `${ms.toFixed(ms < 1 ? 3 : ms < 100 ? 2 : 0)} ms`;
