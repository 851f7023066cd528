// Reports how cut and corrupted copies of models fare. Takes a JSON file that lists { file, inputs }, or else uses the
// benchmark's models. Each is also saved as .weft, and that is damaged too.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { createRuntime } from 'weftnn';
import { models } from '../bench/models.mjs';
import { attempt, damage, feedOf } from './damage.mjs';

const MOST_MS = 2000;
const MOST_MEGABYTES = 512;

const text = (fallback) => ({ type: 'string', default: fallback });
const options = { copies: text('100'), seed: text('0'), only: text('') };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [list] = positionals;
const chosen = list
  ? JSON.parse(readFileSync(list, 'utf8')).map(({ file, inputs }) => ({
      name: file,
      locate: () => path.resolve(path.dirname(list), file),
      inputs,
    }))
  : models;

const outcomes = {};

async function report(name, bytes, feed, copies) {
  const intact = await attempt(bytes, feed);
  if (intact.outcome !== 'ran') throw new Error(`${name} fails even when intact: ${intact.outcome}`);
  const worst = { ms: 0, megabytes: 0 };
  for (let i = 0; i < copies; i++) {
    const { copy, title } = damage(bytes, Number(values.seed) + i);
    const { outcome, fault, ms, megabytes } = await attempt(copy, feed);
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    worst.ms = Math.max(worst.ms, ms);
    worst.megabytes = Math.max(worst.megabytes, megabytes);
    if (!fault && ms <= MOST_MS && megabytes <= MOST_MEGABYTES) continue;
    console.log(`FAILED ${name}, ${title}: ${fault ?? outcome}, ${ms.toFixed(0)} ms, ${megabytes.toFixed(0)} MB`);
    process.exitCode = 1;
  }
  const figures = ({ ms, megabytes }) => `${ms.toFixed(0)} ms and ${megabytes.toFixed(0)} MB`;
  console.log(`${name}: ${figures(intact)} intact, at most ${figures(worst)} damaged`);
}

for (const { name, locate, inputs } of chosen.filter((model) => new RegExp(values.only).test(model.name))) {
  const bytes = Uint8Array.from(readFileSync(locate()));
  const runtime = await createRuntime({ threads: 1 });
  const saved = (await runtime.parse(bytes)).serialize();
  runtime.dispose();
  await report(name, bytes, feedOf(inputs), Number(values.copies));
  await report(`${name} as .weft`, saved, feedOf(inputs), Number(values.copies) / 2);
}
console.log(outcomes);
