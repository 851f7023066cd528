// Builds the npm package into dist/. With --dev, the wasm is quick to link and keeps its function names.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { bundle } from './bundle.mjs';
import { shortenCleanups } from './cleanups.mjs';
import { build } from './cmake.mjs';
import { groupSimilarFunctions } from './function-order.mjs';
import { limitInlining } from './inlining-limits.mjs';
import { licenceNotices } from './licences.mjs';
import { npmModules } from './packages.mjs';
import { main, root, run, toStderr } from './process.mjs';
import { withSharedMemory } from './shared-memory.mjs';
import { packSideModules } from './side-modules.mjs';

await main(async () => {
  const { values } = parseArgs({ options: { dev: { type: 'boolean' } } });
  const folder = build(values.dev ? 'wasm-dev' : 'wasm-release', 'weft_module');

  const dist = path.join(root, 'dist');
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  for (const file of ['core.js', 'core.wasm']) copyFileSync(path.join(folder, 'wasm', file), path.join(dist, file));
  const core = path.join(dist, 'core.wasm');
  for (const rewrite of values.dev ? [] : [shortenCleanups, groupSimilarFunctions, limitInlining]) rewrite(core);
  await packSideModules(path.join(folder, 'wasm/side'), dist);
  writeFileSync(path.join(dist, 'core-threads.wasm'), withSharedMemory(readFileSync(core)));
  writeFileSync(path.join(dist, 'THIRD_PARTY_LICENSES.txt'), licenceNotices());

  run(process.execPath, ['web/generate.mjs'], { stdio: toStderr });
  run(path.join(npmModules('.'), '.bin/tsc'), ['-p', 'web'], { stdio: toStderr });
  await bundle(dist);
});
