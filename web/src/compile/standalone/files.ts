import { WeftError, messageOf } from '../../base/errors.js';
import { nodeModule } from '../../base/node.js';

/** The URL of each of the model's files. Bundlers put in those of their copies. */
export type Urls = Record<string, () => URL>;

async function readUrl(url: URL, signal: AbortSignal | undefined): Promise<Uint8Array<ArrayBuffer>> {
  const fs = url.protocol === 'file:' ? nodeModule('node:fs/promises') : undefined;
  if (fs) return fs.readFile(new URL(url.href), { signal });
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** `isRight` tells the file from a server's error page. */
export async function readOwnFile(
  urls: Urls,
  file: string,
  isRight: (bytes: Uint8Array) => boolean,
  signal: AbortSignal | undefined,
): Promise<Uint8Array<ArrayBuffer>> {
  let name = file;
  try {
    let url = (urls[file] as () => URL)();
    // Next.js on webpack gives its server the path that a page would fetch, but keeps this module's true URL.
    if (!url.protocol && nodeModule('node:fs/promises')) url = new URL(file, import.meta.url);
    if (url.protocol !== 'data:') name = url.href;
    const bytes = await readUrl(url, signal);
    if (!isRight(bytes)) throw new Error("it is another file, such as an older one or a server's error page");
    return bytes;
  } catch (cause) {
    throw new WeftError('read-failed', `can't read ${name}: ${messageOf(cause)}`, { cause });
  }
}
