// Builds single targets: `make.mjs native weft`, or one file with `make.mjs wasm-dev ../../core/base/error.cpp^`.
import { build } from './cmake.mjs';
import { main } from './process.mjs';

const [name, ...targets] = process.argv.slice(2);
await main(() => {
  if (name !== 'native' && name !== 'native-fast' && name !== 'wasm-dev' && name !== 'wasm-release')
    throw new Error('Usage: make.mjs native|native-fast|wasm-dev|wasm-release [TARGET...]');
  build(name, ...targets);
});
