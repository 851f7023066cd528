import assert from 'node:assert/strict';
import { copyFileSync, existsSync, linkSync, mkdirSync, readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { load } from 'weftnn';
import { runPython } from '../../wasm/toolchain/packages.mjs';
import { assertRefusals, execute, folder, inFolder, json, manifest, printed, program, save } from './cli/support.mjs';
import { decode, readCases } from './onnx-support.mjs';
import { addWithExternalData, unknownOperator } from './onnx-writer.mjs';
import { floats, networkOf, relu, runtime } from './support.mjs';

const numpy = (...args) =>
  JSON.parse(
    runPython(
      ['onnx==1.21.0', 'onnxruntime==1.32.0', 'numpy==2.4.6'],
      [path.join(import.meta.dirname, 'cli/arrays.py'), ...args],
    ),
  );
const arrays = numpy('write', folder);

const scaled = (factor) =>
  networkOf({ shape: ['batch', 2] }, (net, x) =>
    relu(net, net.addActivationLayer({ function: 'linear', alpha: factor }, x, 'block/scale')),
  );
save('double.weft', scaled(2));
save('triple.weft', scaled(3));
save('bytes.weft', networkOf({ shape: [1, 2], type: 'uint8' }));
const weights = floats([8, 3], ...Array.from({ length: 24 }, (_, i) => i + 1));
save(
  'dense.weft',
  networkOf({ shape: ['batch', 'length', 8] }, (net, x) => net.addMatMulLayer({}, [x, weights], 'dense')),
);
mkdirSync(inFolder('split'));
save('split/add.onnx', addWithExternalData('w.bin'));
save('split/w.bin', Float32Array.of(10, 20));

test('help, the version and wrong command lines', async () => {
  assert.match(await printed('--help'), /inspect[^]*run[^]*bench[^]*compare[^]*convert/);
  assert.match(await printed('run --help'), /--dump FOLDER/);
  assert.equal(await printed('--version'), `${manifest.version}\n`);
  await assertRefusals(
    ['', 2, /give a command/],
    ['run double.weft --dot', 2, /--dot/],
    ['bench double.weft --runs 1,5', 2, /whole number/],
    ['inspect missing.onnx', 1, /missing\.onnx/],
    ['run double.weft', 2, /--input NAME=FILE for 'x'/],
    ['run double.weft -i z=1', 2, /no input 'z', only 'x'/],
    ['bench dense.weft', 2, /--dim length=SIZE/],
    ['bench dense.weft --dim size=3', 2, /only 'batch', 'length'/],
  );
  const { stdout } = await execute(process.execPath, [program, 'inspect', 'doubles.npy', '--json']);
  assert.equal(JSON.parse(stdout).error.code, 'invalid-model');
});

test("every form of NumPy's files is read, and NumPy reads what is written", async () => {
  const net = runtime.createNetwork();
  for (const [i, { name, type, shape }] of arrays.entries()) {
    net.addOutputLayer(i, net.addInputLayer(i, { type, shape }, `in${i}`), name);
  }
  save('all.weft', net);
  await printed(`run all.weft -o all ${arrays.map(({ name }) => `-i ${name}.npy`).join(' ')}`);
  assert.equal(numpy('check', inFolder('all')).length, 64);
});

test('run converts a type if no value changes, and names what is wrong with a file', async () => {
  const { outputs } = await json('run double.weft -i x=doubles.npy');
  assert.deepEqual(outputs, [{ name: 'y', type: 'float32', shape: [1, 2], data: [0, 4] }]);
  assert.match(await printed('run bytes.weft -i x=7'), /y {2}uint8 \[1, 2\] {2}7 7\n/);
  save('short.npy', readFileSync(inFolder('doubles.npy')).subarray(0, -1));
  await assertRefusals(
    ['run bytes.weft -i longs.npy', 1, /uint8, which can't hold 300/],
    ['run bytes.weft -i doubles.npy', 1, /uint8, but was given float64/],
    ['run double.weft -i a0.npy', 1, /must be float32 \[batch, 2\], but was given \[2, 3, 4\]/],
    ['run double.weft -i short.npy', 1, /short\.npy: .*16 bytes, but 15/],
    ['run double.weft -i complex.npy', 1, /'<c16'/],
    ['run double.weft -i objects.npy', 1, /'\|O'/],
    ['run double.weft -i records.npy', 1, /records/],
    ['run double.weft -i archive.npz', 1, /archive/],
  );
});

test('inspect counts for the given sizes, and lists what is unsupported', async () => {
  const report = await json('inspect dense.weft --dim length=5');
  assert.deepEqual(report.inputs[0].shape, ['batch', 'length', 8]);
  assert.deepEqual(
    [report.layers.map(({ name }) => name), report.multiplyAdds, report.memory.weightBytes],
    [['dense'], 5 * 8 * 3, 96],
  );
  assert.match(await printed('inspect dense.weft --layers'), /MatMul .* dense\n[^]*unknown: .*--dim length=SIZE/);
  assert.match(await printed('inspect double.weft --dot --original'), /^digraph [^]*block\/scale[^]*->[^]*\n}\n$/);
  save('unknown.onnx', unknownOperator());
  assert.deepEqual((await json('inspect unknown.onnx', 1)).unsupportedOperators, ['com.example.Scale']);
  save(
    'scale.mjs',
    'export default { Scale: { infer: (inputs) => inputs, compute: ([x]) => [x.data.map((v) => v / 0)] } };',
  );
  assert.deepEqual((await json('run unknown.onnx --operators scale.mjs -i 1')).outputs[0].data, [
    'Infinity',
    'Infinity',
  ]);
});

test("inspect lists a TFLite model's unsupported operators, in a subgraph too", async () => {
  const cases = readCases('../cli/unsupported.py', ['ai-edge-litert==2.4.1']);
  assert.equal(cases.length, 2);
  for (const { name, model } of cases) {
    save(name, decode(model));
    const { error, unsupportedOperators } = await json(`inspect ${name}`, 1);
    assert.deepEqual([error.code, unsupportedOperators], ['unsupported', ['Mine']]);
  }
});

test('a quantized layer is listed as what it computes', async () => {
  const quantization = { scales: [0.5], zeroPoints: [0], axis: 0 };
  const net = networkOf({ shape: [4, 8], type: 'int8', quantization }, (net, x) =>
    net.addActivationLayer({ function: 'sigmoid' }, net.addDequantizeLayer({}, [x, 0.5]), 'gate'),
  );
  save('quantized.weft', net);
  const { layers } = await json('inspect quantized.weft');
  assert.deepEqual(
    layers.map(({ name, type }) => [name, type]),
    [['gate', 'Activation']],
  );
});

test('bench times a model and its layers', async () => {
  const report = await json('bench dense.weft --shape 2,4,8 --runs 7 --backend CpuRef --trace trace.json');
  assert.equal(report.runs, 7);
  assert.ok(report.minMs <= report.medianMs && report.medianMs <= report.p90Ms);
  assert.deepEqual(
    report.layers.map(({ name, backend, multiplyAdds }) => [name, backend, multiplyAdds]),
    [['dense', 'CpuRef', 192]],
  );
  assert.equal(JSON.parse(readFileSync(inFolder('trace.json'))).traceEvents[0].name, 'dense');
});

test('compare finds the first layer that differs', async () => {
  assert.equal(await printed('compare double.weft'), 'CpuAcc agrees with CpuRef in all 2 tensors.\n');
  await printed('run double.weft -i doubles.npy --dump saved');
  const { difference } = await json('compare triple.weft --against saved', 3);
  assert.equal(difference.tensor, 'block/scale');
  assert.match(difference.message, /at \[0, 0\] is -4.5, but should be -3/);
  assert.equal((await json('compare triple.weft --against saved --absolute 2')).difference, null);

  // Another runtime's tensors have no index.
  mkdirSync(inFolder('theirs/block'), { recursive: true });
  copyFileSync(inFolder('doubled.npy'), inFolder('theirs/block/scale.npy'));
  copyFileSync(inFolder('doubled.npy'), inFolder('theirs/re%3Alu.npy'));
  const { compared, unmatched } = await json('compare double.weft --against theirs -i doubles.npy');
  assert.deepEqual({ compared, unmatched }, { compared: 1, unmatched: ['re:lu'] });
  await assertRefusals(
    ['compare double.weft --against theirs', 2, /give --input/],
    ['compare dense.weft --against theirs --seed 1 --dim length=1', 1, /no tensor of theirs/],
  );
});

test('compare blames a layer for what it does itself, and not for rounding before it', async () => {
  const angles = Float32Array.from({ length: 256 }, (_, i) => i / 100);
  const binary = (net, operation, ...inputs) => net.addElementwiseBinaryLayer({ operation }, inputs, operation);
  const magnify = (net, x) => {
    const tanh = net.addActivationLayer({ function: 'tanh' }, binary(net, 'add', x, angles), 'tanh');
    return binary(net, 'mul', binary(net, 'sub', tanh, angles.map(Math.tanh)), 1e7);
  };
  const healthy = networkOf({ shape: [1] }, magnify);
  const [fast, reference] = await Promise.all(
    [undefined, ['CpuRef']].map((backends) => runtime.load(healthy, { backends, debug: true })),
  );
  assert.equal((await fast.findDifference({ x: [0] }, reference)).layerName, 'mul');
  save('magnified.weft', healthy);
  assert.equal((await json('compare magnified.weft -i 0')).difference, null);

  // It is off by another 1% in each run.
  const drift = '{ infer: (inputs) => inputs, compute: ([x]) => (gain *= 1.01, [x.data.map((v) => v * gain)]) }';
  save('drift.mjs', `let gain = 1; export default { Drift: ${drift} };`);
  const implementation = { infer: (inputs) => inputs, compute: (inputs) => inputs };
  const addDrift = (net, x) => net.addCustomLayer({ name: 'Drift', implementation }, magnify(net, x), 'drift');
  save('drifting.weft', networkOf({ shape: [1] }, addDrift));
  assert.equal((await json('compare drifting.weft -i 0 --operators drift.mjs', 3)).difference.layer, 'drift');
});

test("a model's names stay text, in file names and on a terminal", async () => {
  const names = [
    '../up',
    '/root',
    'a/b',
    'a:b',
    'A_B',
    'NUL',
    '.',
    '-rf',
    'é'.repeat(300),
    '\x1b[2J\x07\n\x9b\u202e',
    '__proto__',
  ];
  const net = runtime.createNetwork();
  let x = net.addInputLayer(0, { shape: [1] }, 'x');
  for (const [i, name] of names.entries()) {
    x = net.addActivationLayer({ function: 'linear', alpha: 1, beta: 1 }, x, i < 2 ? 'twice' : `${name}!`);
    net.addOutputLayer(i, x, name);
  }
  save('names.weft', net);
  const { outputs } = await json('run names.weft -i 0 -o names/out --dump names/dump');
  assert.deepEqual(
    outputs.map(({ name }) => name),
    names,
  );
  assert.deepEqual(
    outputs.map(({ file }) => readFileSync(inFolder(file)).readFloatLE(128)),
    names.map((_, i) => i + 1),
  );
  assert.deepEqual(readdirSync(inFolder('names')), ['dump', 'out']);
  const files = readdirSync(inFolder('names/out'));
  assert.equal(new Set(files.map((file) => file.toLowerCase())).size, names.length);
  for (const file of files) assert.match(file, /^(?!nul|[.-])[\p{L}\w.~-]+\.npy$/iu);
  assert.equal((await json('compare names.weft --against names/dump')).difference, null);

  for (const flag of ['--layers --original', '--dot', '--json']) {
    assert.doesNotMatch((await printed(`inspect names.weft ${flag}`)).replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
  }
});

test('convert takes in external data, and no file is lost', async () => {
  await printed('convert split/add.onnx');
  const model = await load(readFileSync(inFolder('split/add.weft')));
  assert.deepEqual([...model.runSync({ x: [1, 2] }).y.data], [11, 22]);
  save('old.weft', 'old');
  linkSync(inFolder('double.weft'), inFolder('linked.weft'));
  await assertRefusals(
    ['convert double.weft old.weft', 1, /--force/],
    ['convert doubles.npy old.weft --force', 1, /expected a TFLite/],
    ['convert double.weft linked.weft --force', 1, /being read/],
    ['convert split/add.onnx split/w.bin --force', 1, /being read/],
    ['run double.weft -i doubles.npy -o ./doubles.npy --force', 1, /being read/],
  );
  assert.equal(readFileSync(inFolder('old.weft'), 'utf8'), 'old');
  await printed('convert triple.weft old.weft --force');
  assert.deepEqual(readFileSync(inFolder('old.weft')), readFileSync(inFolder('triple.weft')));
});

const shell = (script) => execute('bash', ['-c', `set -o pipefail; ${script}`, process.execPath, program]);

test('a write that fails halfway leaves nothing', async () => {
  save(
    'large.weft',
    networkOf({ shape: [4000] }, (net, x) => net.addElementwiseBinaryLayer({}, [x, new Float32Array(4000)])),
  );
  const { status, stderr } = await shell('ulimit -f 4; "$0" "$1" convert large.weft full/large.weft');
  assert.match(stderr, /can't write full\/large.weft: EFBIG/);
  assert.deepEqual([status, readdirSync(inFolder('full'))], [1, []]);
});

test('a closed pipe is no error', async () => {
  const outcome = await shell('"$0" "$1" run double.weft --seed 1 --dim batch=50000 --json --dump piped | head -c 1');
  assert.deepEqual(outcome, { status: 0, stdout: '{', stderr: '' });
  assert.ok(existsSync(inFolder('piped/index.json')));
});

test('progress shows on a terminal, and is cleared', async () => {
  save('terminal.cjs', 'process.stderr.isTTY = true;');
  const { stdout, stderr } = await execute(process.execPath, [
    '-r',
    './terminal.cjs',
    program,
    'compare',
    'double.weft',
  ]);
  assert.match(stdout, /^CpuAcc agrees/);
  assert.ok(stderr.includes('\rRunning on CpuRef') && stderr.endsWith('\r\x1b[K'), stderr);
});
