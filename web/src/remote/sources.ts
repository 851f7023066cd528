// How a source gets to a worker. What can't be posted as it is stays here, and the worker pulls it a chunk at a time.
import { messageOf } from '../base/errors.js';
import type { Downloads } from '../sources/downloads.js';
import { type FileFacts, OpenFile, readFailure } from '../sources/open-file.js';
import { type Source, isLocation, openSource, resolveLocation } from '../sources/source.js';

/** A URL or a path, a Blob, or a port that answers each message with a Piece. */
export type SentSource = string | Blob | { port: MessagePort; facts: FileFacts & { location?: string } };

/** Null is the end, and a string says why reading failed. */
type Piece = Uint8Array | string | null;

/** In full, since a worker has another base URL. */
export function toAbsolute(location: URL | string): URL | string {
  try {
    return resolveLocation(location);
  } catch (cause) {
    throw readFailure(String(location), cause);
  }
}

async function* piecesOf(file: OpenFile): AsyncGenerator<Piece, null> {
  try {
    for await (const chunk of file.content) yield new Uint8Array(chunk);
  } catch (cause) {
    yield messageOf(cause);
  }
  return null;
}

/** The sources of one load. */
export class SourceSender {
  /** The worker's ends, which must be transferred with the sources. */
  readonly ports: MessagePort[] = [];
  readonly #ownPorts: MessagePort[] = [];

  constructor(private readonly downloads: Downloads) {}

  async send(source: Source): Promise<SentSource> {
    if (isLocation(source)) return String(toAbsolute(source));
    // One with no stream is not the host's own, and would arrive empty.
    if (source instanceof Blob && 'stream' in source) return source;
    const file = await openSource(source, this.downloads);
    const pieces = piecesOf(file);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = async () => {
      const { value } = await pieces.next();
      port1.postMessage(value ?? null, value instanceof Uint8Array ? [value.buffer] : []);
    };
    this.#ownPorts.push(port1);
    this.ports.push(port2);
    this.downloads.add(() => port1.close());
    return { port: port2, facts: { ...file.facts, location: file.facts.location?.toString() } };
  }

  /** An open port would keep Node alive. */
  close(): void {
    for (const port of this.#ownPorts) port.close();
  }
}

async function* pull(port: MessagePort): AsyncGenerator<Uint8Array> {
  const ask = () =>
    new Promise<Piece>((resolve) => {
      port.onmessage = ({ data }: MessageEvent<Piece>) => resolve(data);
      port.postMessage(0);
    });
  // The next piece is on its way while this one is used.
  for (let next = ask(), piece; (piece = await next) !== null;) {
    if (typeof piece === 'string') throw new Error(piece);
    next = ask();
    yield piece;
  }
}

/** In the worker. */
export function receiveSource(sent: SentSource): Source {
  if (typeof sent === 'string' || sent instanceof Blob) return sent;
  const { location } = sent.facts;
  // Not a Source to users, but openSource takes it.
  return new OpenFile({ ...sent.facts, location: location && new URL(location) }, pull(sent.port)) as unknown as Source;
}
