import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { assertRefusals, execute, inFolder, json, printed, program, save } from './cli/support.mjs';
import { faceModel } from '../browser/face-model.mjs';
import { floats, networkOf, runtime } from './support.mjs';

const net = runtime.createNetwork();
const [x, sum, gain] = [['batch', 'n'], ['batch', 'n'], []].map((shape, i) =>
  net.addInputLayer(i, { shape }, ['x', 'sum', 'gain'][i]),
);
const scaled = net.addElementwiseBinaryLayer({ operation: 'mul' }, [x, gain]);
const next = net.addElementwiseBinaryLayer({ operation: 'add' }, [scaled, sum]);
net.addOutputLayer(0, next, 'y');
net.addOutputLayer(1, next, 'next');
save('adder.weft', net);
save(
  'found.weft',
  networkOf({ shape: [2] }, (net, input) => net.addNonZeroLayer({}, input, 'found')),
);

const contentsOf = (folder) =>
  readdirSync(inFolder(folder)).map((name) => [name, readFileSync(inFolder(folder, name))]);

test('compile takes shapes, constants and state, and its folder works in a CommonJS project', async () => {
  save('package.json', '{ "type": "commonjs" }');
  const text = await printed('compile adder.weft -o src/adder --dim n=2 --input gain=3 --state sum=next');
  assert.match(text, /^Wrote src\/adder\. A page fetches at most .*\n +Input +x +float32 \[1, 2\]/);
  const model = await (await import(pathToFileURL(inFolder('src/adder/index.js')))).load();
  model.runSync({ x: [1, 2] });
  assert.deepEqual(model.runSync({ x: [1, 2] }), { y: floats([1, 2], 6, 12) });
});

test("compiling again replaces the model's own files, and leaves all others", async () => {
  const { files } = await json('compile adder.weft -o again --dim n=2');
  for (const name of ['notes.txt', 'package.json', 'arm-dot.wasm']) writeFileSync(inFolder('again', name), '{}');
  assert.deepEqual((await json('compile adder.weft -o again --dim n=3')).inputs[0].shape, [1, 3]);
  assert.deepEqual(readdirSync(inFolder('again')).sort(), [...files, 'notes.txt'].sort());
  assert.equal(readFileSync(inFolder('again/package.json'), 'utf8'), '{}');
});

test('a refusal writes nothing', async () => {
  mkdirSync(inFolder('mine'));
  save('mine/index.js', 'mine');
  save('mine/weights.bin', net);
  const before = contentsOf('mine');
  await assertRefusals(
    ['compile adder.weft --dim n=2', 2, /give --output/],
    ['compile adder.weft -o none', 2, /give --dim n=SIZE/],
    ['compile adder.weft -o none --dim n=2 --state total=next', 2, /one of the inputs 'x', 'sum', 'gain'/],
    ['compile found.weft -o none', 1, /layer 'found' \(NonZero\).*with load/],
    ['compile adder.weft -o mine --dim n=2', 1, /not from a compiled model/],
    ['compile mine/weights.bin -o mine --dim n=2 --force', 1, /is being read/],
  );
  assert.equal(existsSync(inFolder('none')), false);
  assert.deepEqual(contentsOf('mine'), before);
  await printed('compile adder.weft -o mine --dim n=2 --force');
});

test('a write that fails halfway leaves the earlier model whole', async () => {
  await printed('compile adder.weft -o limited --dim n=2');
  const before = contentsOf('limited');
  const limited = ['-c', 'trap "" XFSZ; ulimit -f 100; exec "$@"', 'sh', process.execPath, program];
  const { status, stderr } = await execute('sh', [...limited, 'compile', faceModel, '-o', 'limited']);
  assert.equal(status, 1);
  assert.match(stderr, /can't write limited: EFBIG/);
  assert.deepEqual(contentsOf('limited'), before);
});
