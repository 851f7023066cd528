// Runs the face model in apps/plain, with no bundler, on a site that each test sets up as it needs.
import path from 'node:path';
import { after } from 'node:test';
import { launchChromium } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';
import { createApp, visit } from './app.mjs';

export const STRICT = { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" };
const PUBLIC = { 'Access-Control-Allow-Origin': '*', 'Cross-Origin-Resource-Policy': 'cross-origin' };

export const app = createApp('plain', path.basename(process.argv[1], '.test.mjs'));
const browser = await launchChromium();
after(() => browser.close());

/**
 * `answers` replaces files, by name, with [content type, body]. Of the `settings`, `cores` is what the host will seem
 * to have. Returns the names of the files that were fetched, too.
 */
export async function runPage({ host = 'page', headers = {}, fromCdn = false, answers = {}, ...settings }) {
  const requests = [];
  const onRequest = (url, response) => {
    requests.push(path.basename(url));
    const [type, body] = answers[path.basename(url)] ?? [];
    if (type) response.writeHead(200, { 'Content-Type': type }).end(body);
  };
  const origin = fromCdn ? await serve({ '': app }, PUBLIC, onRequest) : '/';
  const query = JSON.stringify({ host, entry: `${origin}node_modules/weftnn/dist/index.js`, ...settings });
  const url = await serve({ '': app }, headers, onRequest);
  return { ...(await visit(browser, `${url}?${encodeURIComponent(query)}`)), requests };
}
