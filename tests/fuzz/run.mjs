// Fuzzes the named readers, or all: briefly and the same way each time, or with --minutes at length.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { build, sanitizerEnvironment } from '../../wasm/toolchain/cmake.mjs';
import { main, root, run } from '../../wasm/toolchain/process.mjs';
import { MOST_BYTES, writeSeeds } from './seeds.mjs';

const BRIEF_SEEDS = 60;

const options = { minutes: { type: 'string' }, only: { type: 'string' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const folder = path.join(root, 'build/fuzz');

/** The scripts take turns, so that the first few seeds have some of each. */
function listSeeds(seeds) {
  const counts = {};
  const only = new RegExp(values.only ?? '');
  return readdirSync(seeds)
    .sort()
    .map((name) => ({ name, script: name.split('.')[0] }))
    .filter(({ script }) => only.test(script))
    .map(({ name, script }) => ({ name, turn: (counts[script] = (counts[script] ?? 0) + 1) }))
    .sort((a, b) => a.turn - b.turn)
    .map(({ name }) => path.join(seeds, name));
}

const briefFlags = (seeds) => ['--mutants', ...seeds.slice(0, BRIEF_SEEDS)];

function longFlags(seeds, reader) {
  const corpus = path.join(folder, 'corpus', reader);
  mkdirSync(corpus, { recursive: true });
  writeFileSync(`${corpus}.seeds`, seeds.join());
  return [`-max_total_time=${Math.ceil(60 * values.minutes)}`, '-timeout=20', `-seed_inputs=@${corpus}.seeds`, corpus];
}

await main(async () => {
  const program = path.join(build(values.minutes ? 'native-fast' : 'native', 'fuzzer'), 'tests/fuzzer');
  const seeds = await writeSeeds();
  for (const reader of positionals.length ? positionals : ['armnn', 'onnx', 'tflite', 'weft']) {
    const chosen = listSeeds(path.join(seeds, reader));
    if (chosen.length === 0) throw new Error(`${reader} has no seeds from such a script`);
    const flags = [`--reader=${reader}`, `-max_len=${MOST_BYTES}`, `-artifact_prefix=${folder}/${reader}-`];
    flags.push(...(values.minutes ? longFlags : briefFlags)(chosen, reader));
    const stdio = values.minutes ? 'inherit' : 'pipe';
    run(program, flags, { env: sanitizerEnvironment(), stdio, maxBuffer: Infinity });
    console.log(`${reader}: no findings`);
  }
});
