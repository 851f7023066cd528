// The cache outside the checkout, which holds every tool that the project installs.
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';

export const cacheDir = path.resolve(
  process.env.WEFTNN_CACHE ?? path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'weftnn'),
);

/**
 * Makes a folder hold what `recipe` describes, calling `install` only if it doesn't yet. The stamp is written last,
 * so an interrupted install starts again.
 * @param {string} folder
 * @param {string} recipe
 * @param {() => void} install
 */
export function ensureInstalled(folder, recipe, install) {
  const stamp = path.join(folder, '.weftnn-recipe');
  const isInstalled = () => existsSync(stamp) && readFileSync(stamp, 'utf8') === recipe;
  if (isInstalled()) return;
  withLock(`${folder}.installing`, () => {
    if (isInstalled()) return;
    console.error(`Installing ${folder}`);
    rmSync(folder, { recursive: true, force: true });
    install();
    mkdirSync(folder, { recursive: true });
    writeFileSync(stamp, recipe);
  });
}

/**
 * Test files run side by side and may need the same tool. The lock is a link to its owner's process id, which is made
 * in one atomic step.
 * @param {string} lock
 * @param {() => void} body
 */
function withLock(lock, body) {
  mkdirSync(path.dirname(lock), { recursive: true });
  while (!tryLock(lock)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250);
  try {
    body();
  } finally {
    rmSync(lock, { force: true });
  }
}

/** @param {string} lock */
function tryLock(lock) {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  try {
    process.kill(Number(readlinkSync(lock)), 0); // Signal 0 only asks whether the owner lives.
  } catch (error) {
    if (errorCode(error) === 'ESRCH') rmSync(lock, { force: true });
  }
  return false;
}

/** @param {unknown} error */
function errorCode(error) {
  return /** @type {NodeJS.ErrnoException} */ (error).code;
}
