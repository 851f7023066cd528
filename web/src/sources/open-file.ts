import { WeftError, messageOf } from '../base/errors.js';
import type { OwnBytes } from '../tensors/tensor.js';

/** What is known of a file before it is read. */
export interface FileFacts {
  /** For messages. */
  name: string;
  /** Undefined where a server doesn't tell. */
  size: number | undefined;
  /** A server may tell the compressed size. */
  isSizeSure?: boolean;
  /** A URL or a path, if it has one. */
  location?: URL | string;
  /** What a server calls it. */
  contentType?: string | null;
}

/** A file that can be read once, from start to end. */
export class OpenFile {
  constructor(
    readonly facts: FileFacts,
    /** A chunk is valid only until the next is asked for. */
    readonly content: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
    /** Only if weftnn fetched it, and so can stop it whoever reads it. */
    readonly fetched?: Response,
  ) {}

  async *chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* this.content;
    } catch (cause) {
      throw cause instanceof WeftError ? cause : readFailure(this.facts.name, cause);
    }
  }
}

/** A copy, with a buffer of its own. */
export async function readAll(file: OpenFile): Promise<OwnBytes> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of file.chunks()) chunks.push(new Uint8Array(chunk));
  const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

export function readFailure(name: string, cause: unknown): WeftError {
  return new WeftError('read-failed', `can't read ${name}: ${messageOf(cause)}`, { cause });
}
