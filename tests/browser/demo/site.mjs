// The built demo on a plain static host, under a sub-path, and a browser whose camera shows the sample photo.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { requireFrom } from '../../../wasm/toolchain/packages.mjs';
import { root } from '../../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../chromium.mjs';
import { cameraFlags } from '../portrait.mjs';
import { serve } from '../server.mjs';
import { drawPhoto } from './files.mjs';

const SUB_PATH = 'some-folder';
const scratch = mkdtempSync(path.join(os.tmpdir(), 'weftnn-demo-'));
const cameraFile = path.join(scratch, 'camera.mjpeg');
export const siteFolder = path.join(scratch, 'site');

export const vite = requireFrom('demo', 'vite');
const settings = { root: path.join(root, 'demo'), logLevel: 'warn', build: { outDir: siteFolder, emptyOutDir: true } };
await vite.build(settings);
/** Those that `npm start` sends. */
const { headers: isolation } = (await vite.resolveConfig(settings, 'serve')).preview;

/** It has no GPU. */
const usualBrowser = await launchChromium([...cameraFlags(cameraFile), '--deny-permission-prompts']);
const blank = await usualBrowser.newPage();
export const photoOf = (options) => drawPhoto(blank, options);
writeFileSync(cameraFile, (await photoOf({ width: 512, height: 512, copies: [{}], type: 'image/jpeg' })).buffer);

export async function closeSite() {
  await usualBrowser.close();
  rmSync(scratch, { recursive: true });
}

/**
 * While `network.cut` is a pattern, the requests that match it break off after a few bytes. `standIns` has bytes to serve
 * in place of the assets whose names start with its keys.
 */
export async function serveSite({ isolated = true, cut, standIns = {} } = {}) {
  const [requests, network] = [[], { cut }];
  const folders = { '': path.join(scratch, 'nothing'), [SUB_PATH]: siteFolder };
  const origin = await serve(folders, isolated ? isolation : {}, (url, response) => {
    requests.push(url);
    const standIn = Object.keys(standIns).find((name) => path.basename(url).startsWith(name));
    if (standIn) response.end(standIns[standIn]);
    if (network.cut?.test(url))
      response.writeHead(200, { 'Content-Length': 1000 }).write('cut', () => response.destroy());
  });
  return { site: `${origin}${SUB_PATH}/`, requests, network };
}

const NO_GPU_NOISE = 'No available adapters.';

/** What Chromium logs for a request that was cut. */
export const CUT_NOISE = /ERR_CONTENT_LENGTH_MISMATCH/;

/** The test fails if the page logs or throws anything but `noise`, or asks for anything outside its own folder. */
export async function openDemo(t, part, { noise, browser = usualBrowser, ...options } = {}) {
  const { site, ...served } = await serveSite(options);
  const { page, messages } = await openPage(browser, 'about:blank');
  const asked = [];
  page.on('request', (request) => asked.push(request.url()));
  page.on('dialog', (dialog) => messages.push(`a dialog: ${dialog.message()}`));
  await page.addInitScript(() => {
    globalThis.progressShown = new Set();
    const record = () =>
      document
        .querySelectorAll('.busy:has(progress[value])')
        .forEach(({ textContent }) => globalThis.progressShown.add(textContent));
    new MutationObserver(record).observe(document, { subtree: true, childList: true, characterData: true });
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(
      messages.filter((message) => !noise?.test(message) && message !== NO_GPU_NOISE),
      [],
    );
    assert.deepEqual(
      asked.filter((url) => !url.startsWith(site) && !url.startsWith('blob:')),
      [],
    );
  });
  await page.goto(site + part);
  return { page, ...served };
}

/** The labels of all the progress bars that the page has shown with a known share. */
export const progressShown = (page) => page.evaluate(() => [...globalThis.progressShown].join('\n'));

const axe = requireFrom('tests/browser', 'axe-core');

/** In light at desktop width, and in dark at phone width, where nothing may stick out sideways. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [
    ['dark', 360],
    ['light', 1280],
  ]) {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    await page.setViewportSize({ width, height: 720 });
    const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ['violations'] }));
    assert.deepEqual(
      violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      [],
    );
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), width);
  }
}

export const button = (scope, name) => scope.getByRole('button', { name, exact: true });
export const waitForAlert = (scope, hasText) => scope.getByRole('alert').filter({ hasText }).waitFor();

export const heading = (page, name) => page.getByRole('heading', { name, exact: true });
export const goTo = (page, name) => page.getByRole('navigation').getByRole('link', { name }).click();

/** Waits until all of it is on the screen. */
export async function waitForSight(page, locator) {
  const isInSight = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top > -1 && bottom < innerHeight + 1;
  };
  await page.waitForFunction(isInSight, await locator.elementHandle());
}

export const importSource = async (file) => (await vite.runnerImport(path.join(root, 'demo/src', file))).module;

/** The number that stands beside a term. */
export async function figure(scope, term) {
  return parseFloat(await scope.locator(`dt:text-is("${term}") + dd`).filter({ hasText: /\d/ }).textContent());
}

export function assertNear(actual, expected, margin) {
  const isNear =
    actual.length === expected.length && expected.every((value, i) => Math.abs(actual[i] - value) <= margin);
  assert.ok(isNear, `${actual} is not within ${margin} of ${expected}`);
}

/** Presses Tab until the focus is there, so it fails for what a keyboard can't reach. */
export async function tabTo(page, target) {
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    assert.ok(presses < 80, `Tab doesn't reach ${target}`);
    await page.keyboard.press('Tab');
  }
}

export async function drop(page, ...files) {
  const plain = files.map(({ buffer, ...rest }) => ({ ...rest, base64: buffer.toString('base64') }));
  await page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const { name, mimeType: type, base64 } of files) {
      dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (each) => each.charCodeAt(0))], name, { type }));
    }
    document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  }, plain);
}

export async function saveWith(page, name) {
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, name).click()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}
