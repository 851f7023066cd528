import { once } from 'node:events';
import http from 'node:http';
import { requireFrom } from '../../wasm/toolchain/packages.mjs';

const sirv = requireFrom('tests/browser', 'sirv');

/** Without these headers, a page has no threads and its timers are coarse. */
export const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/**
 * Serves folders on loopback, each under its key as the first step of the path. A key of '' takes all other paths.
 * Every response carries `headers`. `onRequest` sees each request first, and may answer it.
 */
export async function serve(folders, headers = {}, onRequest = () => undefined) {
  const handlers = new Map(Object.entries(folders).map(([name, folder]) => [name, sirv(folder, { dev: true })]));
  const server = http.createServer((request, response) => {
    response.setHeaders(new Headers(headers));
    onRequest(request.url, response);
    if (response.headersSent) return;
    const name = request.url.split('/')[1];
    if (!name || !handlers.has(name)) return handlers.get('')(request, response);
    request.url = request.url.slice(name.length + 1);
    handlers.get(name)(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  server.unref();
  return `http://127.0.0.1:${server.address().port}/`;
}
