// main.mjs PROGRAM [--swiftshader] ARGUMENTS...: runs a C++ test program that has been built, on lavapipe by default.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { root } from '../../../wasm/toolchain/process.mjs';

const [name, ...rest] = process.argv.slice(2);
const args = rest.filter((arg) => arg !== '--swiftshader');
const file = `build/wasm-dev/tests/${name}.wasm`;

async function onLavapipe() {
  const { spy } = await import('../lavapipe.mjs');
  const { runProgram } = await import('./connection.mjs');
  return runProgram({ name, args, spy, wasm: readFileSync(path.join(root, file)), print: console.log });
}

async function onSwiftShader() {
  const { openGpuPage } = await import('../swiftshader.mjs');
  const { browser, page } = await openGpuPage();
  page.on('console', (message) => console.log(message.text()));
  try {
    return await page.evaluate(
      async ({ name, args, file }) => {
        const { runProgram } = await import('/tests/gpu/programs/connection.mjs');
        const wasm = await (await fetch(`/${file}`)).arrayBuffer();
        return runProgram({ name, args, wasm, spy: globalThis.spy, print: console.log });
      },
      { name, args, file },
    );
  } finally {
    await browser.close();
  }
}

process.exitCode = (await (args.length < rest.length ? onSwiftShader() : onLavapipe())) === 0 ? 0 : 1;
