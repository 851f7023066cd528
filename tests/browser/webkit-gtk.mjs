// Playwright drives only its own build of WebKit. This gives the system's a few of the same calls, over WebDriver.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Only a hang should fail a test, not a busy machine. */
const TIMEOUT_MS = 120_000;

async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function waitUntil(condition, what) {
  for (const end = Date.now() + TIMEOUT_MS; !(await condition()); await sleep(50)) {
    if (Date.now() > end) throw new Error(`WebKit timed out waiting for ${what}`);
  }
}

/** The driver, on a screen of its own since it has no headless mode. */
async function startDriver() {
  const port = await freePort();
  const group = spawn('xvfb-run', ['--auto-servernum', 'WebKitWebDriver', `--port=${port}`], {
    stdio: 'ignore',
    detached: true,
    // Safari gives an isolated page shared memory, but this port must be asked.
    env: { ...process.env, JSC_useSharedArrayBuffer: '1' },
  });
  group.unref();
  const stop = () => {
    process.off('exit', stop);
    if (group.exitCode === null) process.kill(-group.pid);
  };
  process.on('exit', stop);

  const send = async (method, route, body) => {
    const response = await fetch(`http://127.0.0.1:${port}${route}`, { method, body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit: ${value.error}: ${value.message}`);
    return value;
  };
  await waitUntil(() => {
    if (group.exitCode !== null) throw new Error(`WebKitWebDriver ended with code ${group.exitCode}`);
    return send('GET', '/status').catch(() => false);
  }, 'its driver');
  return { send, stop };
}

/** Runs in the page. Text keeps the result whole, where the driver would reorder keys and drop an error's message. */
function settle(body, argument, done) {
  Promise.resolve()
    .then(() => body(argument))
    .then((value) => JSON.stringify({ value }))
    .catch((error) => JSON.stringify({ failure: `${error}\n${error?.stack}` }))
    .then(done);
}

function pageOf(send) {
  const evaluate = async (body, argument) => {
    const script = `(${settle})(${body}, ${JSON.stringify(argument)}, arguments[0])`;
    const { value, failure } = JSON.parse(await send('POST', '/execute/async', { script, args: [] }));
    if (failure) throw new Error(failure);
    return value;
  };
  return {
    evaluate,
    goto: (url) => send('POST', '/url', { url }),
    waitForFunction: (body) => waitUntil(() => evaluate(body), body),
    screenshot: async () => Buffer.from(await send('GET', '/screenshot'), 'base64'),
    close: () => send('DELETE', '/window'),
  };
}

export async function launchWebKitGtk() {
  const driver = await startDriver();
  const alwaysMatch = { timeouts: { script: TIMEOUT_MS } };
  const { sessionId, capabilities } = await driver.send('POST', '/session', { capabilities: { alwaysMatch } });
  const send = (method, route, body) => driver.send(method, `/session/${sessionId}${route}`, body);

  // A session has one current window, so the pages' commands take turns.
  let last = Promise.resolve();
  const sendTo = (handle, ...command) => {
    const result = last.then(() => send('POST', '/window', { handle })).then(() => send(...command));
    last = result.catch(() => undefined);
    return result;
  };
  // The session would end with its last window, so the first stays open.
  const home = await send('GET', '/window');
  return {
    version: () => capabilities.browserVersion,
    async newPage() {
      const { handle } = await sendTo(home, 'POST', '/window/new', { type: 'window' });
      return pageOf((...command) => sendTo(handle, ...command));
    },
    close: () => send('DELETE', '').finally(driver.stop),
  };
}
