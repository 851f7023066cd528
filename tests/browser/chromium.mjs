// Finds or installs Chromium, and drives it.
import { playwright, playwrightProgram, systemProgram } from './install.mjs';

const { chromium } = playwright;

export function chromiumPath() {
  const programs = ['chromium', 'chromium-browser', 'google-chrome'];
  return process.env.WEFTNN_CHROMIUM ?? systemProgram(programs, ['chromium']) ?? playwrightProgram('chromium');
}

const launchOptions = (args) => ({
  executablePath: chromiumPath(),
  args: [...(args.includes('--use-angle=swiftshader') ? [] : ['--disable-gpu']), '--disable-quic', ...args],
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
