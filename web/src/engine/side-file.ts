import { messageOf } from '../base/errors.js';
import { Downloads } from '../sources/downloads.js';
import { readAll } from '../sources/open-file.js';
import { type Source, isLocation, openSource } from '../sources/source.js';
import { sideModuleUrl } from './own-files.js';

type Name = Parameters<typeof sideModuleUrl>[0];
type Bytes = Promise<Uint8Array<ArrayBuffer>>;

const read = async (source: Source) => readAll(await openSource(source, new Downloads()));

const ownFiles: Partial<Record<Name, Bytes | undefined>> = {};

/** It is fetched once, and again if that fails. */
async function readOwnFile(name: Name): Bytes {
  try {
    return await (ownFiles[name] ??= read(sideModuleUrl(name)));
  } catch (cause) {
    ownFiles[name] = undefined;
    const advice = `if the host or a bundler has lost weftnn/${name}.wasm, give it in the option '${name}Wasm'`;
    throw new Error(`${messageOf(cause)} (${advice})`, { cause });
  }
}

/** Returns a function that gives a side module's bytes, from the user's source if there is one. */
export function sideFile(name: Name, source: Source | undefined): () => Bytes {
  let given: Bytes | undefined;
  return () => {
    if (source === undefined) return readOwnFile(name);
    return (given ??= read(source).catch((error: unknown) => {
      // Any other source can be read only once.
      if (isLocation(source)) given = undefined;
      throw error;
    }));
  };
}
