// Finds which layers run on CpuRef, by loading a small network of each. Run this file to write docs/reference-backend.md.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { createRuntime } from '../../dist/index.js';
import { readPage } from './pages.mjs';
import { PLAIN_LAYERS, SPECIAL_CASES } from './sample-layers.mjs';

export const PAGE = 'docs/reference-backend.md';

const FLOATS = ['float16', 'float32', 'float64'];
const INTEGERS = ['int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', 'int64', 'uint64'];
/** They compute nothing themselves, or nothing that a backend could. */
const PLUMBING = ['Input', 'Output', 'Constant', 'Debug', 'MemCopy', 'Shape', 'If', 'Loop', 'Custom'];

const runtime = await createRuntime({ threads: 1 });
const sections = readPage('docs/layers.md').split(/^## /m).slice(1);

/** Undefined if the layer doesn't take such inputs. Any operand that has no `data` is an input of the network. */
async function runsOnCpuRef(type, [descriptor, ...operands]) {
  const net = runtime.createNetwork();
  const producers = operands.map((each, i) => (each === null || each.data ? each : net.addInputLayer(i, each)));
  const layer = net.addLayer(type, descriptor, producers);
  net.addOutputLayer(0, layer.outputSlots[0] ?? producers[0]);
  try {
    const model = await runtime.load(net);
    const { layers } = model.toJSON();
    model.dispose();
    return layers.some((each) => each.backend === 'CpuRef' && !PLUMBING.includes(each.type));
  } catch (error) {
    if (['invalid-network', 'unsupported'].includes(error.code)) return undefined;
    throw error;
  } finally {
    net.dispose();
  }
}

/** Undefined if there are none. */
async function describeTypes(type, choice) {
  const [taken, slow] = [[], []];
  for (const dataType of [...FLOATS, ...INTEGERS, 'bool']) {
    const [descriptor, ...operands] = PLAIN_LAYERS[type](dataType);
    const isSlow = await runsOnCpuRef(type, [{ ...descriptor, ...choice }, ...operands]);
    if (isSlow !== undefined) taken.push(dataType);
    if (isSlow) slow.push(dataType);
  }
  if (taken.length === 0) throw new Error(`the sample of ${type} takes no type`);
  if (slow.length === taken.length) return 'any type';
  return slow.join(', ').replace(INTEGERS.join(', '), 'any integer') || undefined;
}

const groupBy = (pairs) =>
  pairs.reduce(
    (groups, [key, item]) => (key ? groups.set(key, [...(groups.get(key) ?? []), item]) : groups),
    new Map(),
  );

/** Pairs of types and a name. A layer whose operations differ has a pair for each group of them. */
async function findingsFor(section) {
  const [type] = /^\w+/.exec(section);
  if (PLUMBING.includes(type)) return [];
  if (!PLAIN_LAYERS[type]) throw new Error(`tests/docs/sample-layers.mjs lacks ${type}`);
  const operations = /^\| `operation` \| (.*?) \|/m.exec(section)?.[1].match(/\w+/g);
  if (!operations) return [[await describeTypes(type), type]];
  const found = [];
  for (const operation of operations) found.push([await describeTypes(type, { operation }), `\`${operation}\``]);
  return [...groupBy(found)].map(([types, names]) => [
    types,
    names.length === operations.length ? type : `${type} (${names.join(', ')})`,
  ]);
}

export async function writePage() {
  const findings = [];
  for (const section of sections) findings.push(...(await findingsFor(section)));
  const byType = [...groupBy(findings)].sort(
    ([a], [b]) => Number(b === 'any type') - Number(a === 'any type') || a.localeCompare(b, 'en'),
  );
  const special = [];
  for (const [type, when, sample] of SPECIAL_CASES) {
    if (!(await runsOnCpuRef(type, sample))) throw new Error(`${type} doesn't run on CpuRef in this case: ${when}`);
    special.push(`| ${type} | ${when} |`);
  }
  return `# What runs on CpuRef

CpuRef is the reference backend: plain loops in double precision, on one thread. It runs the layers that CpuAcc has no
kernel for, and is many times slower. A [profile](debugging.md#profiling) shows each layer's backend, and whether it matters.

\`node tests/docs/reference-layers.mjs\` writes this page, by loading a network of each layer in each type. In a whole model,
the optimizer may remove such a layer or replace it with faster ones. Arithmetic on shapes and constants is done ahead of
the runs. If and Loop only steer: the layers inside them go to their own backends. The products of a
[quantized model](quantization.md) don't count as products of integers here, since the optimizer puts them in a form that CpuAcc runs.

## By type

| Type of the input | Layers |
|---|---|
${byType.map(([types, names]) => `| ${types} | ${names.join(', ')} |`).join('\n')}

## Other cases

| Layer | Runs on CpuRef when |
|---|---|
${special.join('\n')}
`;
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  writeFileSync(new URL(`../../${PAGE}`, import.meta.url), await writePage());
