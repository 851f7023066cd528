import { WeftError, messageOf } from '../../base/errors.js';
import { nodeModule } from '../../base/node.js';

/** The URL of each of the model's files. Bundlers put in those of their copies. */
export type Urls = Record<string, () => URL>;

export type Bytes = Uint8Array<ArrayBuffer>;

/** One of the model's files, which starts to arrive at once. It can be read one time, in either way. */
export class OwnFile {
  #name: string;
  readonly #opening: Promise<Response | Bytes>;

  constructor(urls: Urls, file: string, signal: AbortSignal | undefined) {
    this.#name = file;
    this.#opening = this.#open(urls, file, signal);
    // Its failure is reported by reading it, unless the load has failed before then.
    this.#opening.catch(() => undefined);
  }

  /** `isRight` tells the file from a server's error page. */
  readWhole(isRight: (bytes: Bytes) => boolean): Promise<Bytes> {
    return this.#read(async (opened) => {
      const bytes = 'ok' in opened ? new Uint8Array(await opened.arrayBuffer()) : opened;
      return isRight(bytes) && bytes;
    });
  }

  /** `take` says whether the file has so far been whole and right. */
  async readInChunks(take: (chunk: Bytes) => boolean): Promise<void> {
    await this.#read(async (opened) => {
      if (!('ok' in opened)) return take(opened);
      const reader = opened.body?.getReader();
      let isRight = false;
      for (let chunk; (chunk = (await reader?.read())?.value);) isRight = take(chunk);
      return isRight;
    });
  }

  /** Stops the download of a file that will not be read. */
  drop(): void {
    this.#opening.then((opened) => ('ok' in opened ? opened.body?.cancel() : undefined)).catch(() => undefined);
  }

  async #open(urls: Urls, file: string, signal: AbortSignal | undefined): Promise<Response | Bytes> {
    const fs = nodeModule('node:fs/promises');
    let url = (urls[file] as () => URL)();
    // Next.js on webpack gives its server the path that a page would fetch, but keeps this module's true URL.
    // Bundlers would warn of `new URL(file, import.meta.url)`.
    if (fs && !url.protocol) url = new URL(import.meta.url.replace(/[^/]*$/, file));
    if (url.protocol !== 'data:') this.#name = url.href;
    if (fs && url.protocol === 'file:') return fs.readFile(new URL(url.href), { signal });
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return response;
  }

  async #read<Result>(read: (opened: Response | Bytes) => Promise<Result | false>): Promise<Result> {
    try {
      const result = await read(await this.#opening);
      if (!result) throw new Error("it is another file, such as an older one or a server's error page");
      return result;
    } catch (cause) {
      throw new WeftError('read-failed', `can't read ${this.#name}: ${messageOf(cause)}`, { cause });
    }
  }
}
