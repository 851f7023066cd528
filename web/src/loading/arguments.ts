// A load reads its arguments over a long time. This takes them as they are at the call, and answers for their downloads.
import { checkOptions, isRecord } from '../base/errors.js';
import { type Pace, paceFor } from '../base/pauses.js';
import { FILE_OPTIONS } from '../engine/own-files.js';
import { Downloads } from '../sources/downloads.js';
import { bytesOf, isResponse } from '../sources/source.js';

/** A copy of more would cost more time and memory than a caller expects. */
const MOST_COPIED_BYTES = 32 << 20;

/** The options that a load passes on, with what it has opened. */
export type Taken<Options> = Options & { downloads: Downloads; pace: Pace };

function mapValues(record: unknown, change: (value: unknown) => unknown): unknown {
  if (!isRecord(record)) return record;
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}

function copyList(value: unknown): unknown {
  return Array.isArray(value) || ArrayBuffer.isView(value) ? Array.from(value as unknown[]) : value;
}

/** For lists, and for plain objects of lists or of single values. */
function copyOption(value: unknown): unknown {
  return isRecord(value) && !(value.constructor && value.constructor !== Object)
    ? mapValues(value, copyList)
    : copyList(value);
}

export function copySource<S>(source: S): S | Uint8Array | URL {
  const bytes = bytesOf(source);
  if (bytes) return bytes.length <= MOST_COPIED_BYTES ? bytes.slice() : bytes;
  return typeof URL === 'function' && source instanceof URL ? new URL(source) : source;
}

/**
 * Checks the options' names and gives `work` copies. If it fails, every download stops, even of a file never read.
 * `work` copies the source itself, once it has set the core downloading.
 */
export async function withArguments<Options extends object, Result>(
  source: unknown,
  options: Options,
  known: readonly string[],
  work: (options: Taken<Options>) => Promise<Result>,
): Promise<Result> {
  const downloads = new Downloads();
  const given = Object(options) as Record<string, unknown>;
  for (const each of [
    source,
    ...FILE_OPTIONS.map((name) => given[name]),
    ...Object.values(Object(given.externalData) as Record<string, unknown>),
  ]) {
    if (isResponse(each)) downloads.add(() => each.body?.cancel());
  }
  try {
    checkOptions(options, known);
    const taken: Record<string, unknown> = { downloads, pace: paceFor(given.signal as AbortSignal | undefined) };
    for (const name of known) {
      const value = given[name];
      if (FILE_OPTIONS.some((option) => option === name)) taken[name] = copySource(value);
      else if (name === 'externalData') taken[name] = mapValues(value, copySource);
      else taken[name] = name === 'signal' || name === 'gpu' ? value : copyOption(value);
    }
    return await work(taken as Taken<Options>);
  } catch (error) {
    downloads.stop();
    throw error;
  }
}
