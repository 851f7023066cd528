// Where a file's bytes come from.
import { WeftError, messageOf, wrongKind } from '../base/errors.js';
import { type NodeModules, nodeModules } from '../base/node.js';

/** Bytes, a Blob or File, a Response, or a URL. In Node, a string that is not a URL is a path. */
export type Source = ArrayBufferLike | ArrayBufferView | Blob | Response | URL | string;

type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export class OpenFile {
  constructor(
    /** For messages. */
    readonly name: string,
    /** A hint: a server may not tell, or may tell the compressed size. */
    readonly size: number | undefined,
    private readonly content: Chunks,
    /** A URL or a path, if it has one. */
    readonly location?: URL | string,
    readonly response?: Response,
  ) {}

  async *chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* this.content;
    } catch (cause) {
      throw readFailure(this.name, cause);
    }
  }
}

/** A copy, with a buffer of its own. */
export async function readAll(file: OpenFile): Promise<Uint8Array<ArrayBuffer>> {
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

/** Safari can't iterate over a stream. */
async function* readStream(open: () => ReadableStream<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  const reader = open()?.getReader();
  if (!reader) return;
  try {
    for (let step = await reader.read(); !step.done; step = await reader.read()) yield step.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

async function openPath(node: NodeModules, path: string): Promise<OpenFile> {
  const { size } = await node.fs.stat(path);
  // Every chunk is the same buffer, so that a large file leaves no garbage.
  async function* read() {
    const file = await node.fs.open(path);
    try {
      const buffer = new Uint8Array(1 << 20);
      for (let count; (count = (await file.read(buffer, 0, buffer.length)).bytesRead) > 0;) {
        yield buffer.subarray(0, count);
      }
    } finally {
      await file.close();
    }
  }
  return new OpenFile(path, size, read(), node.path.resolve(path));
}

function openResponse(response: Response, url = response.url ? new URL(response.url) : undefined): OpenFile {
  const name = url ? nameOf(url) : 'the response';
  if (!response.ok) throw new WeftError('read-failed', `can't read ${name}: the server answered ${response.status}`);
  const { headers } = response;
  const size = headers.has('content-encoding') ? undefined : Number(headers.get('content-length')) || undefined;
  return new OpenFile(
    name,
    size,
    readStream(() => response.body),
    url,
    response,
  );
}

/** Without the query and the password, which may be secrets. */
function nameOf(url: URL): string {
  return url.host ? `${url.protocol}//${url.host}${url.pathname}` : url.href.slice(0, 200);
}

/** By its members, since a worklet lacks the class URL and a frame has its own. */
export const isLocation = (value: unknown): value is URL | string =>
  typeof value === 'string' || 'href' in Object(value);

/** A full URL; or, in Node, a path as it is. */
export function resolveLocation(location: URL | string): URL | string {
  if (nodeModules() && typeof location === 'string' && !/^(https?|file|data|blob):/i.test(location)) return location;
  const page = globalThis as { document?: Document; location?: Location };
  return new URL(location, page.document?.baseURI ?? page.location?.href);
}

async function openLocation(location: URL | string, signal?: AbortSignal): Promise<OpenFile> {
  const node = nodeModules();
  let name = String(location);
  try {
    const url = resolveLocation(location);
    if (typeof url === 'string') return await openPath(node as NodeModules, url);
    name = nameOf(url);
    if (node && url.protocol === 'file:') return await openPath(node, node.url.fileURLToPath(url));
    return openResponse(await fetch(url, { signal }), url);
  } catch (cause) {
    throw cause instanceof WeftError ? cause : readFailure(name, cause);
  }
}

export async function openSource(source: Source, signal?: AbortSignal): Promise<OpenFile> {
  const ofBytes = (bytes: Uint8Array) => new OpenFile('the bytes', bytes.length, [bytes]);
  if (ArrayBuffer.isView(source) || /ArrayBuffer]$/.test(Object.prototype.toString.call(source))) {
    const view = source as ArrayBufferView | ArrayBuffer;
    if (view.byteLength === 0) return ofBytes(new Uint8Array());
    return ofBytes(
      'buffer' in view ? new Uint8Array(view.buffer, view.byteOffset, view.byteLength) : new Uint8Array(view),
    );
  }
  if (isLocation(source)) return openLocation(source, signal);
  // By their members, since a worklet lacks these classes and a frame has its own.
  const has = (member: string) => member in Object(source);
  if (has('ok') && has('body')) return openResponse(source as Response);
  if (has('stream') && has('size')) {
    const blob = source as Blob & { name?: string };
    return new OpenFile(
      blob.name ?? 'the blob',
      blob.size,
      readStream(() => blob.stream()),
    );
  }
  throw wrongKind('the source', 'bytes, a Blob, a Response, a URL or a path', source);
}
