// Each of the three browser engines. All have `version`, `newPage` and `close`. Their pages have `goto`, `evaluate`
// (with JSON for the one argument and the result), `waitForFunction` (with none), `screenshot` and `close`.
import { requireFrom } from '../../wasm/toolchain/packages.mjs';
import { launchChromium } from './chromium.mjs';
import { playwright, playwrightProgram, systemProgram } from './install.mjs';
import { launchWebKitGtk } from './webkit-gtk.mjs';

const systemFirefox = () => systemProgram(['firefox-esr', 'firefox'], ['firefox-esr']);
const hasWebKitGtk = () =>
  systemProgram(['WebKitWebDriver'], ['webkit2gtk-driver']) && systemProgram(['xvfb-run'], ['xvfb', 'xauth']);

export function launchFirefox(preferences = {}) {
  const executablePath = systemFirefox();
  if (!executablePath)
    return playwright.firefox.launch({ executablePath: playwrightProgram('firefox'), firefoxUserPrefs: preferences });
  // Playwright drives only its own build, and Puppeteer any.
  return requireFrom('tests/browser', 'puppeteer-core').launch({
    browser: 'firefox',
    executablePath,
    extraPrefsFirefox: preferences,
  });
}

/** Safari's engine. */
export function launchWebKit() {
  return hasWebKitGtk() ? launchWebKitGtk() : playwright.webkit.launch({ executablePath: playwrightProgram('webkit') });
}

export const ENGINES = { Chromium: launchChromium, Firefox: launchFirefox, WebKit: launchWebKit };

/** Ahead of test files that run side by side, since only one may use the system's installer at a time. */
export function installEngines() {
  if (!systemFirefox()) playwrightProgram('firefox');
  if (!hasWebKitGtk()) playwrightProgram('webkit');
}
