// Finds or installs Chromium, and drives it.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { cacheDir, ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { npmModules, requireFrom } from '../../wasm/toolchain/packages.mjs';
import { findOnPath, run, toStderr } from '../../wasm/toolchain/process.mjs';

const downloads = path.join(cacheDir, 'playwright');
process.env.PLAYWRIGHT_BROWSERS_PATH = downloads;
const { chromium } = requireFrom('tests/browser', 'playwright-core');

const findChromium = () => findOnPath('chromium', 'chromium-browser', 'google-chrome');

function installChromium() {
  // Ubuntu has this file too, but its package only points to a snap.
  if (process.getuid?.() === 0 && existsSync('/etc/debian_version') && !existsSync('/etc/lsb-release')) {
    const options = { stdio: toStderr, env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
    run('apt-get', ['update', '-qq'], options);
    run('apt-get', ['install', '-qq', '--yes', '--no-install-recommends', 'chromium'], options);
    return findChromium();
  }
  ensureInstalled(downloads, chromium.executablePath(), () => {
    const playwright = path.join(npmModules('tests/browser'), '.bin/playwright-core');
    run(playwright, ['install', '--no-shell', 'chromium'], { stdio: toStderr });
  });
  return chromium.executablePath();
}

export function chromiumPath() {
  return process.env.WEFTNN_CHROMIUM ?? findChromium() ?? installChromium();
}

const launchOptions = (args) => ({
  executablePath: chromiumPath(),
  args: ['--disable-gpu', '--disable-quic', ...args],
});

export function launchChromium(args = []) {
  return chromium.launch(launchOptions(args));
}

/** Extensions need a profile, which here is a temporary one. */
export function launchWithExtension(folder) {
  const args = [`--disable-extensions-except=${folder}`, `--load-extension=${folder}`];
  return chromium.launchPersistentContext('', launchOptions(args));
}

/** A new page, with a list of all that it logs or throws. */
export async function openPage(browser, url) {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000); // Only a hang should fail a test, not a busy machine.
  const messages = [];
  page.on('console', (message) => messages.push(message.text()));
  page.on('pageerror', (error) => messages.push(error.message));
  await page.goto(url);
  return { page, messages };
}
