// Fuzzes the named readers, or all: briefly and the same way each time, or with --minutes at length.
import { mkdirSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { build, sanitizerEnvironment } from '../../wasm/toolchain/cmake.mjs';
import { main, root, run } from '../../wasm/toolchain/process.mjs';
import { MOST_BYTES, writeSeeds } from './seeds.mjs';

const BRIEF_SEEDS = 60;

const { values, positionals } = parseArgs({ options: { minutes: { type: 'string' } }, allowPositionals: true });
const folder = path.join(root, 'build/fuzz');

function briefFlags(seeds) {
  const chosen = readdirSync(seeds).sort().slice(0, BRIEF_SEEDS);
  return ['--mutants', ...chosen.map((name) => path.join(seeds, name))];
}

function longFlags(seeds, reader) {
  const corpus = path.join(folder, 'corpus', reader);
  mkdirSync(corpus, { recursive: true });
  return [`-max_total_time=${Math.ceil(60 * values.minutes)}`, '-timeout=20', corpus, seeds];
}

await main(async () => {
  const program = path.join(build(values.minutes ? 'native-fast' : 'native', 'fuzzer'), 'tests/fuzzer');
  const seeds = await writeSeeds();
  for (const reader of positionals.length ? positionals : ['armnn', 'onnx', 'tflite', 'weft']) {
    const flags = [`--reader=${reader}`, `-max_len=${MOST_BYTES}`, `-artifact_prefix=${folder}/${reader}-`];
    flags.push(...(values.minutes ? longFlags : briefFlags)(path.join(seeds, reader), reader));
    const stdio = values.minutes ? 'inherit' : 'pipe';
    run(program, flags, { env: sanitizerEnvironment(), stdio, maxBuffer: Infinity });
    console.log(`${reader}: no findings`);
  }
});
