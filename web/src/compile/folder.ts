// Writing a compiled model's folder, so that nothing of the user's is lost and nothing is left half-written.
import * as fs from 'node:fs';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { BANNER } from './scripts.js';

export type Files = Record<string, string | Uint8Array>;

const MODULE_NAME = /^(x86|arm)-(plain|relaxed|dot)(-older)?\.wasm$/;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

function replaceFiles(folder: string, files: Files, force: boolean): void {
  const inFolder = (name: string) => path.join(folder, name);
  const present = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const isOurs = present.includes('index.js') && fs.readFileSync(inFolder('index.js'), 'utf8').startsWith(BANNER);
  // Ours never changes, and another is the project's own.
  const names = Object.keys(files).filter((name) => name !== 'package.json' || !present.includes(name));
  for (const name of names.filter((each) => fs.existsSync(inFolder(each)))) {
    if (!fs.statSync(inFolder(name)).isFile()) throw new Error(`its ${name} is no ordinary file`);
    if (!isOurs && !force) throw new Error(`its ${name} is not from a compiled model, and only force replaces it`);
  }

  const made = fs.mkdirSync(folder, { recursive: true });
  const partial = fs.mkdtempSync(inFolder('.weftnn-'));
  try {
    for (const name of names) fs.writeFileSync(path.join(partial, name), files[name] as string);
  } catch (error) {
    fs.rmSync(made ?? partial, { recursive: true });
    throw error;
  }
  for (const name of names) fs.renameSync(path.join(partial, name), inFolder(name));
  fs.rmdirSync(partial);
  for (const name of present) if (isOurs && MODULE_NAME.test(name) && !(name in files)) fs.rmSync(inFolder(name));
}

/** An earlier compiled model there is replaced, and all other files stay. An interruption waits until that is done. */
export async function writeFolder(folder: string, files: Files, force = false): Promise<void> {
  let interruption: NodeJS.Signals | undefined;
  const interrupt = (signal: NodeJS.Signals) => (interruption = signal);
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    replaceFiles(folder, files, force);
  } catch (cause) {
    throw new Error(`can't write ${folder}: ${(cause as Error).message}`, { cause });
  } finally {
    await setImmediate();
    for (const signal of SIGNALS) process.off(signal, interrupt);
    if (interruption && process.listenerCount(interruption) === 0) process.kill(process.pid, interruption);
  }
}
