import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import v8 from 'node:v8';
import vm from 'node:vm';
import { createRuntime } from 'weftnn';

export const runtime = await createRuntime();

/** A network with the input 'x', and the output 'y' that `body` makes of it. */
export function networkOf(info, body = (net, x) => x) {
  const net = runtime.createNetwork();
  net.addOutputLayer(0, body(net, net.addInputLayer(0, info, 'x')), 'y');
  return net;
}

export const relu = (net, x) => net.addActivationLayer({ function: 'relu' }, x, 'relu');

export const floats = (shape, ...values) => ({ data: Float32Array.from(values), shape, type: 'float32' });

/** For assert.throws and assert.rejects: an Error with this code, whose message has all the parts. */
export const failure =
  (code, ...parts) =>
  (error) => {
    if (error instanceof Error && error.code === code && parts.every((part) => error.message.includes(part)))
      return true;
    throw new Error(`expected ${code} with ${parts.join(' and ')}, but got ${error.code}: ${error.message}`);
  };

/** For runtimes that are made from now on. It is on from Node 22, and later versions refuse the flag. */
export function allowRelaxedSimd() {
  if (Number.parseInt(process.versions.node) < 22) v8.setFlagsFromString('--experimental-wasm-relaxed-simd');
}

export async function collectGarbage() {
  v8.setFlagsFromString('--expose-gc');
  const gc = vm.runInNewContext('gc');
  for (let i = 0; i < 4; i++) await setImmediate(gc());
}

export function temporaryFolder(test) {
  const folder = mkdtempSync(path.join(tmpdir(), 'weftnn-'));
  test.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A network that adds 1 to 'x' as many times as 'rounds' says. */
export function countingLoop() {
  const body = runtime.createNetwork();
  body.addInputLayer(0, { shape: [], type: 'int64' });
  body.addOutputLayer(0, body.addInputLayer(1, { shape: [], type: 'bool' }));
  body.addOutputLayer(1, body.addElementwiseBinaryLayer({}, [body.addInputLayer(2, { shape: [1] }), 1], 'step'));
  return networkOf({ shape: [1] }, (net, x) => {
    const rounds = net.addInputLayer(1, { shape: [], type: 'int64' }, 'rounds');
    return net.addLoopLayer({ body, carried: 1 }, [rounds, null, x], 'loop');
  });
}

/** Each route is bytes, or a function that answers. */
export async function serve(t, routes) {
  const server = createServer((request, response) => {
    const route = routes[request.url];
    if (typeof route === 'function') route(response);
    else response.writeHead(route ? 200 : 404, { 'content-length': route?.length ?? 0 }).end(route);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
