// Builds the package and the demo, and serves the demo. Arguments, such as --port, go to `vite preview`.
import path from 'node:path';
import { npmModules } from '../wasm/toolchain/packages.mjs';
import { main, run } from '../wasm/toolchain/process.mjs';

await main(() => {
  run(process.execPath, ['wasm/toolchain/build.mjs']);
  const vite = path.join(npmModules('demo'), '.bin/vite');
  run(vite, ['build', 'demo']);
  run(vite, ['preview', 'demo', ...process.argv.slice(2)]);
});
