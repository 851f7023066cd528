// Where a file's bytes come from.
import { WeftError, wrongKind } from '../base/errors.js';
import { type NodeModules, nodeModules } from '../base/node.js';
import type { Downloads } from './downloads.js';
import { OpenFile, readFailure } from './open-file.js';

/** Bytes, a Blob or File, a Response, or a URL. In Node, a string that is not a URL is a path. */
export type Source = ArrayBufferLike | ArrayBufferView | Blob | Response | URL | string;

const CHUNK_BYTES = 1 << 20;

/** Safari can't iterate over a stream. */
async function* readStream(open: () => ReadableStream<Uint8Array> | null, downloads: Downloads) {
  const reader = open()?.getReader();
  if (!reader) return;
  // Only the reader can end a read that has stalled.
  downloads.add(() => reader.cancel());
  for (let step = await reader.read(); !step.done; step = await reader.read()) yield step.value;
}

/** For a Blob that has no stream, as jsdom's. */
async function* readWhole(blob: Blob) {
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsArrayBuffer(blob);
  });
  if (reader.error) throw reader.error;
  yield new Uint8Array(reader.result as ArrayBuffer);
}

function* readBytes(bytes: Uint8Array, size: number) {
  for (let start = 0; start < size; start += CHUNK_BYTES) {
    if (bytes.length < size) throw new Error('their buffer was transferred or shrunk during the load');
    yield bytes.subarray(start, start + CHUNK_BYTES);
  }
}

async function openPath(node: NodeModules, path: string): Promise<OpenFile> {
  const { size } = await node.fs.stat(path);
  // Every chunk is the same buffer, so that a large file leaves no garbage.
  async function* read() {
    const file = await node.fs.open(path);
    try {
      const buffer = new Uint8Array(CHUNK_BYTES);
      for (let count; (count = (await file.read(buffer, 0, buffer.length)).bytesRead) > 0;) {
        yield buffer.subarray(0, count);
      }
    } finally {
      await file.close();
    }
  }
  // A pipe has a size of 0.
  return new OpenFile({ name: path, size, isSizeSure: size > 0, location: node.path.resolve(path) }, read());
}

/** `asked` is the URL that weftnn fetched, if it did. */
function openResponse(response: Response, downloads: Downloads, asked?: URL): OpenFile {
  const location = asked ?? (response.url ? new URL(response.url) : undefined);
  const name = location ? nameOf(location) : 'the response';
  if (!response.ok) throw new WeftError('read-failed', `can't read ${name}: the server answered ${response.status}`);
  const { headers } = response;
  const length = headers.has('content-encoding') ? 0 : Number(headers.get('content-length'));
  const size = Number.isSafeInteger(length) && length > 0 ? length : undefined;
  const facts = { name, size, location, contentType: headers.get('content-type') };
  const content = readStream(() => response.body, downloads);
  return new OpenFile(facts, content, asked && response);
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

async function openLocation(location: URL | string, downloads: Downloads): Promise<OpenFile> {
  const node = nodeModules();
  let name = String(location);
  try {
    const url = resolveLocation(location);
    if (typeof url === 'string') return await openPath(node as NodeModules, url);
    name = nameOf(url);
    if (node && url.protocol === 'file:') return await openPath(node, node.url.fileURLToPath(url));
    const controller = new AbortController();
    downloads.add(() => controller.abort());
    return openResponse(await fetch(url, { signal: controller.signal }), downloads, url);
  } catch (cause) {
    throw cause instanceof WeftError ? cause : readFailure(name, cause);
  }
}

/** By its members, since a worklet lacks the class and a frame has its own. */
export const isResponse = (value: unknown): value is Response => 'ok' in Object(value) && 'body' in Object(value);

/** A view of a source that is bytes. */
export function bytesOf(source: unknown): Uint8Array | undefined {
  if (!ArrayBuffer.isView(source) && !/ArrayBuffer]$/.test(Object.prototype.toString.call(source))) return undefined;
  const view = source as ArrayBufferView | ArrayBuffer;
  if (view.byteLength === 0) return new Uint8Array();
  return 'buffer' in view ? new Uint8Array(view.buffer, view.byteOffset, view.byteLength) : new Uint8Array(view);
}

export async function openSource(source: Source, downloads: Downloads): Promise<OpenFile> {
  if (source instanceof OpenFile) return source;
  const bytes = bytesOf(source);
  if (bytes)
    return new OpenFile({ name: 'the bytes', size: bytes.length, isSizeSure: true }, readBytes(bytes, bytes.length));
  if (isLocation(source)) return openLocation(source, downloads);
  if (isResponse(source)) return openResponse(source, downloads);
  if ('slice' in Object(source) && 'size' in Object(source)) {
    const blob = source as Blob & { name?: string };
    const content = 'stream' in blob ? readStream(() => blob.stream(), downloads) : readWhole(blob);
    return new OpenFile({ name: blob.name ?? 'the blob', size: blob.size, isSizeSure: true }, content);
  }
  throw wrongKind('the source', 'bytes, a Blob, a Response, a URL or a path', source);
}
