// Large native packages that only some commands need, and that weftnn doesn't install.
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { WeftError } from '../index.js';

/** From the project that the command runs in, or else from beside weftnn. `need` says what it is wanted for. */
export async function importOptional<Exports>(name: string, need: string): Promise<Exports> {
  const paths = [process.cwd(), fileURLToPath(new URL('.', import.meta.url))];
  let file;
  try {
    file = createRequire(import.meta.url).resolve(name, { paths });
  } catch (cause) {
    throw new WeftError('unsupported', `${need} needs the package '${name}': run \`npm install ${name}\``, { cause });
  }
  return (await import(pathToFileURL(file).href)) as Exports;
}
