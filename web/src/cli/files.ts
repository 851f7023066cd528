// Reading and writing files, so that none is lost or left half-written.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { WeftError } from '../index.js';

/** By identity, since links and other spellings lead to the same file. */
const filesRead = new Set<string>();
const identityOf = ({ dev, ino }: fs.BigIntStats) => `${dev}:${ino}`;
const statsOf = (file: string) => fs.statSync(file, { bigint: true, throwIfNoEntry: false });

/** Keeps the file from being replaced. */
export function noteRead(file: string): void {
  if (fs.existsSync(file)) filesRead.add(identityOf(statsOf(file)!));
}

export function read<T>(file: string, decode: (bytes: Buffer) => T): T {
  try {
    noteRead(file);
    return decode(fs.readFileSync(file));
  } catch (cause) {
    throw new WeftError('read-failed', `can't read ${file}: ${(cause as Error).message}`, { cause });
  }
}

export function checkWritable(file: string, force = false): void {
  const stats = statsOf(file);
  if (!stats) return;
  if (filesRead.has(identityOf(stats))) throw new Error(`${file} is being read, so it can't be written`);
  if (!stats.isFile())
    throw new Error(`can't write ${file}: it is ${stats.isDirectory() ? 'a folder' : 'no ordinary file'}`);
  if (!force) throw new Error(`${file} exists: give --force to replace it`);
}

/** The file appears whole or not at all, even if the disk fills or the user interrupts. */
export async function write(file: string, parts: (string | Uint8Array)[], force = false): Promise<void> {
  checkWritable(file, force);
  const target = fs.existsSync(file) ? fs.realpathSync(file) : file;
  const partial = path.join(path.dirname(target), `.weftnn-${randomUUID()}`);
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
  const interruption = new AbortController();
  const interrupt = (signal: string) => interruption.abort(signal);
  for (const signal of signals) process.on(signal, interrupt);
  try {
    fs.mkdirSync(path.dirname(target), { recursive: true });
    const mode = fs.statSync(target, { throwIfNoEntry: false })?.mode;
    await writeFile(partial, parts, { flag: 'wx', mode, signal: interruption.signal });
    fs.renameSync(partial, target);
  } catch (cause) {
    if (fs.existsSync(partial)) fs.rmSync(partial);
    throw new Error(`can't write ${file}: ${(cause as Error).message}`, { cause });
  } finally {
    for (const signal of signals) process.off(signal, interrupt);
    if (interruption.signal.aborted) process.kill(process.pid, interruption.signal.reason as string);
  }
}

/** Returns what gives each tensor a file name that is safe and its own, on file systems that ignore case too. */
export function fileNamer(): (name: string) => string {
  const counts = new Map<string, number>();
  return (name) => {
    const safe = name
      .replace(/[^\p{L}\p{N}_.-]+/gu, '_')
      .replace(/^[.-]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)|$)/i, '_');
    // At most 240 bytes. A name's end tells the most.
    const stem = [...safe].length > 60 ? `_${[...safe].slice(-59).join('')}` : safe;
    const key = stem.normalize('NFKC').toUpperCase();
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return `${stem}${count > 1 ? `~${count}` : ''}.npy`;
  };
}
