// Runs the face model in pages/, on a site that each test sets up as it needs.
import path from 'node:path';
import { after } from 'node:test';
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from './chromium.mjs';
import { faceModel } from './face-model.mjs';
import { serve } from './server.mjs';

export const STRICT = { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" };
export const ISOLATED = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };
const PUBLIC = { 'Access-Control-Allow-Origin': '*', 'Cross-Origin-Resource-Policy': 'cross-origin' };

const folders = {
  '': path.join(root, 'tests/browser/pages'),
  dist: path.join(root, 'dist'),
  model: path.dirname(faceModel),
};
const browser = await launchChromium();
after(() => browser.close());

/** `cores` is what the host will seem to have. Returns the names of the files that were fetched, too. */
export async function runPage({ host = 'page', headers = {}, fromCdn = false, cores, options }) {
  const requests = [];
  const record = (url) => requests.push(path.basename(url));
  const origin = fromCdn ? await serve(folders, PUBLIC, record) : '/';
  const settings = JSON.stringify({ host, entry: `${origin}dist/index.js`, cores, options });
  const url = await serve(folders, headers, record);
  const { page, messages } = await openPage(browser, `${url}?${encodeURIComponent(settings)}`);
  const outcome = JSON.parse(await page.textContent('output'));
  await page.close();
  return { outcome, messages, requests };
}
