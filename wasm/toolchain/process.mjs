// Running other programs from the project's scripts.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/**
 * Runs a program, by default in the checkout's root with its output shown, and throws if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 * @returns {string} its standard output, where `options.stdio` pipes that
 */
export function run(command, args, options = {}) {
  const result = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options, encoding: 'utf8' });
  if (result.status === 0) return result.stdout;
  const cause = result.error?.message ?? result.signal ?? `exit code ${result.status}`;
  throw new Error(`${path.basename(command)} failed (${cause})\n${result.stdout ?? ''}${result.stderr ?? ''}`.trim());
}

/** For set-up steps, whose output must not mix with a command's results. */
export const toStderr = /** @type {import('node:child_process').StdioOptions} */ (['ignore', 2, 2]);

/**
 * The first of these programs that is on PATH.
 * @param {...string} names
 */
export function findOnPath(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  return names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find((file) => existsSync(file));
}

/**
 * The files that git tracks or would add: all, or those at these paths.
 * @param {string[]} [paths]
 */
export function listTree(paths = []) {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--error-unmatch', ...paths];
  const files = run('git', args, { stdio: 'pipe' }).split('\0');
  return files.filter((file) => file && existsSync(path.join(root, file)));
}

/**
 * Runs a script's body. A failure ends in one message, since the tool that failed has already said why.
 * @param {() => unknown} body
 */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
