// The core in dist/, for the scripts that generate sources and pages from what it says of itself.
import { readFileSync } from 'node:fs';

const dist = new URL('../dist/', import.meta.url);

export async function startBuiltCore() {
  const { default: createCore } = await import(new URL('core.js', dist).href);
  const module = await WebAssembly.compile(readFileSync(new URL('core.wasm', dist)));
  return createCore({
    instantiateWasm(/** @type {WebAssembly.Imports} */ imports, /** @type {Function} */ receive) {
      receive(new WebAssembly.Instance(module, imports), module);
      return {};
    },
  });
}
