// Times one-operator models beside the peers, and lists them from the least speed-up to the most.
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { runPython } from '../../wasm/toolchain/packages.mjs';
import { main, root } from '../../wasm/toolchain/process.mjs';
import { COMMON_OPTIONS, choose, contest, difference, geometricMean, Pages, printRow, withBrowser } from './contest.mjs';

const REQUIREMENTS = ['onnx==1.21.0', 'ai-edge-litert==2.4.1', 'numpy==2.4.6'];
const TIMING = { warmUpMs: 60, rounds: 3, roundMs: 15 };
const folder = path.join(root, 'build/sweep');

function writeCases() {
  const scripts = path.join(root, 'tests/bench/sweep');
  const list = path.join(folder, 'cases.jsonl');
  const recipe = readdirSync(scripts).filter((file) => file.endsWith('.py'));
  ensureInstalled(folder, recipe.map((file) => readFileSync(path.join(scripts, file))).join(), () => {
    mkdirSync(folder, { recursive: true });
    writeFileSync(list, runPython(REQUIREMENTS, [path.join(scripts, 'write.py'), folder]));
  });
  return readFileSync(list, 'utf8').trim().split('\n').map(JSON.parse);
}

async function measure(pages, each) {
  try {
    const [ours, peer] = await contest(pages, each, TIMING);
    const error = difference(ours.outputs, peer.outputs);
    if (!(error <= each.tolerance)) return { fault: `differs by ${error.toExponential(0)}` };
    return { peer: peer.ms, ours: ours.ms, speedUp: peer.ms / ours.ms };
  } catch (error) {
    return { fault: error.message.split('\n')[0] };
  }
}

await main(async () => {
  const { values: options } = parseArgs({ options: COMMON_OPTIONS });
  const cases = choose(writeCases(), options.only);
  await withBrowser(options, async (browser) => {
    const pages = new Pages(browser, folder);
    const rows = [];
    for (const each of cases) rows.push({ name: each.name, ...(await measure(pages, each)) });

    const timed = rows.filter(({ fault }) => !fault).sort((a, b) => a.speedUp - b.speedUp);
    printRow('Case', 'Peer, µs', 'weftnn, µs', 'Speed-up');
    console.log('|---|--:|--:|--:|');
    for (const { name, peer, ours, speedUp } of timed) {
      printRow(name, (peer * 1000).toFixed(1), (ours * 1000).toFixed(1), `${speedUp.toFixed(2)}x`);
    }
    const speedUps = timed.map(({ speedUp }) => speedUp);
    const slower = speedUps.filter((speedUp) => speedUp < 1).length;
    console.log(`\n${timed.length} cases: geometric mean ${geometricMean(speedUps).toFixed(2)}x, ${slower} slower`);
    for (const { name, fault } of rows.filter(({ fault }) => fault)) {
      console.log(`${name}: ${fault}`);
      process.exitCode = 1;
    }
  });
});
