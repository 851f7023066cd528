// The demo in Firefox and WebKit. Their drivers have no locators, so the page's own script does the clicking.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchFirefox, launchWebKit } from '../engines.mjs';
import { serveSite } from './site.mjs';
import { recordCameras } from './try.mjs';

/** Gives the page two globals. `see` resolves to the first element with that text, and fails on any alert. */
function addHelpers() {
  globalThis.see = async (selector, text) => {
    for (;;) {
      const alert = document.querySelector('[role=alert]');
      if (alert) throw new Error(alert.textContent);
      const found = [...document.querySelectorAll(selector)].find(({ textContent }) => textContent.includes(text));
      if (found) return found;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  };
  globalThis.press = async (text) => (await globalThis.see('button:enabled, nav a', text)).click();
}

async function openSite(t, launch) {
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto((await serveSite()).site);
  await page.evaluate(addHelpers);
  return {
    browser,
    page,
    see: (...wanted) => page.evaluate(async (wanted) => (await globalThis.see(...wanted)).textContent, wanted),
    press: (text) => page.evaluate((text) => globalThis.press(text), text),
  };
}

async function visitEachPart({ see, press }) {
  await see('[role=status]', '1 face, 468 points');
  await press('Build');
  await press('XOR');
  assert.equal(await see('[aria-label="Layer 3"] .cells ol', '0'), '0110');
  await press('Open in Inspect');
  await see('.block', 'hidden');
  await see('.tensor', 'float32 4×2');
  await press('Race');
  await press('Face detection');
  await see('h2', 'face_detection_short_range.tflite');
  await press('Start the race');
  await see('.agrees, .differs', 'The outputs agree');
}

export function engineTests() {
  test('each part does its job in WebKit', async (t) => visitEachPart(await openSite(t, launchWebKit)));

  // Playwright keeps Chromium's pages visible, whatever is in front of them.
  test('in Firefox, a hidden tab lets the camera go and takes it back, and each part does its job', async (t) => {
    const preferences = { 'media.navigator.streams.fake': true, 'media.navigator.permission.disabled': true };
    const visit = await openSite(t, () => launchFirefox(preferences));
    const { browser, page, see, press } = visit;
    await page.evaluate(recordCameras);
    await press('Use the camera');
    await see('canvas.mirrored', '');
    const otherTab = await browser.newPage();
    await otherTab.bringToFront();
    await page.waitForFunction(() => document.hidden && !globalThis.cameras[0].active, { polling: 100 });
    await page.bringToFront();
    await page.waitForFunction(() => globalThis.cameras[1]?.active);
    await press('Stop the camera');
    await visitEachPart(visit);
  });
}
