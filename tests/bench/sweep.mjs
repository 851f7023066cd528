// Times one-operator models beside the peers, and lists them from the least speed-up to the most.
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { runPython } from '../../wasm/toolchain/packages.mjs';
import { main, root } from '../../wasm/toolchain/process.mjs';
import { choose, contest, difference, geometricMean, printRow } from './contest.mjs';
import { COMMON_OPTIONS, withHosts } from './hosts.mjs';

const REQUIREMENTS = ['onnx==1.21.0', 'ai-edge-litert==2.4.1', 'numpy==2.4.6'];
const QUICK = { warmUpMs: 40, rounds: 2, roundMs: 12 };
const THOROUGH = { warmUpMs: 100, rounds: 8, roundMs: 25 };
/** Under this speed-up, the noise of a quick timing could decide who wins. */
const CLOSE = 1.15;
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

async function measure(host, each) {
  try {
    const quick = await contest(host, each, QUICK);
    const [ours, peer] = quick[1].ms / quick[0].ms < CLOSE ? await contest(host, each, THOROUGH) : quick;
    const error = difference(ours.outputs, peer.outputs);
    if (!(error <= each.tolerance)) return { fault: `differs by ${error.toExponential(0)}` };
    return { peer, ours, speedUp: peer.ms / ours.ms, firsts: [quick[1].firstMs, quick[0].firstMs] };
  } catch (error) {
    return { fault: error.message.split('\n')[0] };
  }
}

async function reportLayers(host, cases) {
  const rows = [];
  for (const each of cases) rows.push({ name: each.name, ...(await measure(host, each)) });
  const timed = rows.filter(({ fault }) => !fault).sort((a, b) => a.speedUp - b.speedUp);
  printRow('Case', 'Peer, µs', 'weftnn, µs', 'Speed-up', 'First result, ms: peer', 'weftnn');
  console.log('|---|--:|--:|--:|--:|--:|');
  for (const { name, peer, ours, speedUp, firsts } of timed) {
    const times = [peer, ours].map(({ ms }) => (ms * 1000).toFixed(1));
    printRow(name, ...times, `${speedUp.toFixed(2)}x`, ...firsts.map((ms) => ms.toFixed(1)));
  }
  const speedUps = timed.map(({ speedUp }) => speedUp);
  const countUnder = (limit) => speedUps.filter((speedUp) => speedUp < limit).length;
  const slower = `${countUnder(1)} slower, ${countUnder(0.9)} of them by over 10%`;
  console.log(`\n${timed.length} cases: geometric mean ${geometricMean(speedUps).toFixed(2)}x, ${slower}`);
  for (const { name, fault } of rows.filter(({ fault }) => fault)) {
    console.log(`${name}: ${fault}`);
    process.exitCode = 1;
  }
}

async function reportOverheads(host, cases) {
  const smallest = cases.find(({ name }) => name === 'Relu 1x16');
  const [, peer] = await contest(host, smallest, { warmUpMs: 500, rounds: 5, roundMs: 50 });
  const ours = await host.call('weftnn', 'timeRunSync');
  console.log(
    `\nOne layer: runSync takes ${(ours * 1000).toFixed(2)} µs, ${peer.engine} ${(peer.ms * 1000).toFixed(1)}`,
  );
  for (const convolutions of [4, 200]) {
    const times = Object.entries(await host.call('weftnn', 'timeLifecycle', convolutions));
    console.log(
      `${convolutions} convolutions, ms: ${times.map(([step, ms]) => `${step} ${ms.toPrecision(3)}`).join(', ')}`,
    );
  }
}

await main(async () => {
  const { values: options } = parseArgs({ options: COMMON_OPTIONS });
  const cases = writeCases();
  const chosen = choose(cases, options.only);
  await withHosts(options, async (hostFor) => {
    const host = hostFor(folder);
    await reportLayers(host, chosen);
    await reportOverheads(host, cases);
  });
});
