// Finds a browser on the system, or installs it.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { cacheDir, ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { npmModules, requireFrom } from '../../wasm/toolchain/packages.mjs';
import { findOnPath, run, toStderr } from '../../wasm/toolchain/process.mjs';

const downloads = path.join(cacheDir, 'playwright');
process.env.PLAYWRIGHT_BROWSERS_PATH = downloads;
export const playwright = requireFrom('tests/browser', 'playwright-core');

/** Ubuntu has Debian's file too, but its browsers' packages only point to snaps. */
const isRootOnDebian = () =>
  process.getuid?.() === 0 && existsSync('/etc/debian_version') && !existsSync('/etc/lsb-release');

/** The first of the programs that is on PATH. Root on Debian gets the packages if there is none. */
export function systemProgram(programs, packages) {
  if (!findOnPath(...programs) && isRootOnDebian()) {
    const options = { stdio: toStderr, env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
    run('apt-get', ['update', '-qq'], options);
    run('apt-get', ['install', '-qq', '--yes', '--no-install-recommends', ...packages], options);
  }
  return findOnPath(...programs);
}

/** Downloads the build of a browser that the pinned Playwright names. */
export function playwrightProgram(name) {
  const program = playwright[name].executablePath();
  ensureInstalled(path.join(downloads, `${name}.installed`), program, () => {
    const command = path.join(npmModules('tests/browser'), '.bin/playwright-core');
    run(command, ['install', '--no-shell', name], { stdio: toStderr });
  });
  return program;
}
