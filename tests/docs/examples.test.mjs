// Runs the manual's JavaScript, pages and commands in an app that has the packed package installed.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';
import { installApp, runIn } from '../package/tarball.mjs';
import { NODE_FETCH, VARIABLES, supplyFiles } from './givens.mjs';
import { examples, kindOf } from './pages.mjs';

const NEEDS_PAGE = /weftnn\/image|\b(document|window)\.\w|AudioContext|Canvas\(|createImageBitmap/;
const FINISHED = 'The examples have finished.';
const IMPORT_MAP = {
  imports: Object.fromEntries(
    ['', '/image', '/ort'].map((entry) => [`weftnn${entry}`, `/node_modules/weftnn/dist${entry}/index.js`]),
  ),
};

const app = installApp(path.join(root, 'build/doc-examples'), []);
supplyFiles(app);
const write = (name, content) => writeFileSync(path.join(app, name), content);
const site = await serve({ '': app });
const browser = await launchChromium();
after(() => browser.close());

/** An import declaration can't stand in a block. */
const withDynamicImports = (code) =>
  code.replace(/^ *import (.+) from ('.+');/gm, (_, names, from) => {
    const pattern = names.replace(/^\* as /, '').replaceAll(' as ', ': ');
    return `const ${/^\w/.test(names) ? `{ default: ${names} }` : pattern} = await import(${from});`;
  });

/** Each example is a scope inside the one before, so it has what a reader has seen so far. */
function joinExamples(codes) {
  const scopes = [VARIABLES, ...codes].map((code) => `{\n${withDynamicImports(code)}`);
  return `${scopes.join('\n')}\n${'}'.repeat(scopes.length)}\nconsole.log('${FINISHED}');`;
}

/** It must end with no error, thrown or logged. */
async function runInPage(html) {
  write('index.html', `<!doctype html><link rel="icon" href="data:,">${html}`);
  const { page } = await openPage(browser, 'about:blank');
  const finished = new Promise((resolve, reject) => {
    page.on('pageerror', reject);
    page.on('console', (message) => {
      if (message.type() === 'error') reject(new Error(message.text()));
      else if (message.text() === FINISHED) resolve();
    });
  });
  await Promise.all([page.goto(site), finished]).finally(() => page.close());
}

// Whatever an example's AudioWorklet throws would otherwise go unheard.
const HEAR_WORKLETS = `
const Plain = AudioWorkletNode;
globalThis.AudioWorkletNode = class extends Plain {
  constructor(...args) { super(...args); this.addEventListener('processorerror', ({ message }) => console.error(message)); }
};`;

const runners = {
  node(codes) {
    write('examples.js', NODE_FETCH + joinExamples(codes));
    assert.ok(runIn(app, process.execPath, 'examples.js').includes(FINISHED));
  },

  page(codes) {
    const map = `<script type="importmap">${JSON.stringify(IMPORT_MAP)}</script>`;
    return runInPage(`${map}<script type="module">${HEAR_WORKLETS}${joinExamples(codes)}</script>`);
  },

  async html(codes) {
    for (const code of codes) await runInPage(code.replace(/<\/script>\s*$/, `console.log('${FINISHED}');</script>`));
  },

  sh(codes) {
    const lines = codes.join('\n').split('\n').filter(Boolean);
    for (const line of lines) assert.match(line, /^npx weftnn /, 'only these commands are run');
    // npx would find the same program, a second later each time.
    runIn(app, 'sh', '-ec', lines.join('\n').replaceAll(/^npx /gm, 'node_modules/.bin/'));
  },
};

const groups = new Map();
let previous;
for (const example of examples.filter((each) => kindOf(each) === 'app' && !each.file)) {
  const { page, language, code } = example;
  // An example with no imports goes on from the one before.
  const continuesPage = previous?.page === page && previous.host === 'page' && !/^import /m.test(code);
  const host = language !== 'js' ? language : NEEDS_PAGE.test(code) || continuesPage ? 'page' : 'node';
  const key = `${page} ${host}`;
  if (!groups.has(key)) groups.set(key, { page, host, members: [] });
  previous = groups.get(key);
  previous.members.push(example);
}

for (const { page, host, members } of groups.values()) {
  test(`${members.map(({ place }) => place).join(', ')} (${host})`, { timeout: 300_000 }, async () => {
    for (const { file, code } of examples.filter((each) => each.page === page && each.file)) write(file, code);
    await runners[host](members.map(({ code }) => code));
  });
}

test('every block is of a kind that runs, and every file is used by an example', () => {
  assert.ok(groups.size >= 10);
  for (const example of examples) {
    const { page, place, file } = example;
    assert.ok(kindOf(example), `nothing runs ${place}`);
    if (file && kindOf(example) === 'app')
      assert.ok(
        examples.some((other) => other.page === page && other.code.includes(file)),
        place,
      );
  }
});
