// The command line's pictures, long names and types. cli.test.mjs has the rest.
import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { npmModules, requireFrom } from '../../wasm/toolchain/packages.mjs';
import { assertRefusals, inFolder, json, printed, save } from './cli/support.mjs';
import { networkOf, runtime } from './support.mjs';

test('a picture is an input, once sharp is installed', async () => {
  const sharp = requireFrom('tests/ort/apps', 'sharp');
  const pair = (channels, ...bytes) => sharp(Uint8Array.from(bytes), { raw: { width: 2, height: 1, channels } });
  await pair(3, 10, 20, 30, 200, 100, 0).toFile(inFolder('pair.png'));
  await pair(3, 10, 20, 30, 200, 100, 0).withMetadata({ orientation: 6 }).toFile(inFolder('turned.png'));
  await pair(4, 10, 20, 30, 255, 9, 9, 9, 0).toFile(inFolder('clear.png'));
  await pair(1, 10, 200).toColourspace('grey16').toFile(inFolder('deep.png'));
  await sharp({ create: { width: 64, height: 32, channels: 3, background: 'white' } }).toFile(inFolder('white.JPG'));
  save('text.png', 'no picture');
  save('planar.weft', networkOf({ shape: ['n', 3, 'h', 'w'], type: 'float16' }));
  save('gray.weft', networkOf({ shape: [1, 4, 2, 1], type: 'int8' }));
  await assertRefusals(['run gray.weft -i pair.png', 1, /npm install sharp/]);

  mkdirSync(inFolder('node_modules'));
  symlinkSync(path.join(npmModules('tests/ort/apps'), 'sharp'), inFolder('node_modules/sharp'));
  const cases = {
    'planar.weft -i pair.png --order bgr --mean 30,20,10 --scale 1/2': ['1,3,1,2', [0, -15, 0, 40, 0, 95]],
    'planar.weft -i turned.png --scale 1': ['1,3,2,1', [10, 200, 20, 100, 30, 0]],
    'planar.weft -i clear.png --scale 1': ['1,3,1,2', [10, 0, 20, 0, 30, 0]],
    'planar.weft -i deep.png --scale 1': ['1,3,1,2', [10, 200, 10, 200, 10, 200]],
    'planar.weft -i white.JPG --scale 1/255 --dim h=1': ['1,3,1,2', [1, 1, 1, 1, 1, 1]],
    'gray.weft -i white.JPG --fit letterbox': ['1,4,2,1', [-128, -128, 127, 127, -128, -128, -128, -128]],
  };
  for (const [line, expected] of Object.entries(cases)) {
    const [{ shape, data }] = (await json(`run ${line}`)).outputs;
    assert.deepEqual([line, String(shape), data], [line, ...expected]);
  }
  await assertRefusals(
    ['run planar.weft -i pair.png', 2, /which range the input 'x' expects/],
    ['run planar.weft -i pair.png --scale 1/', 2, /--scale must be/],
    ['run gray.weft -i 1 --fit crop', 2, /--fit goes with a picture/],
    ['run gray.weft -i text.png', 1, /can't read text\.png/],
  );
});

test('a long name is shortened for people, and whole in JSON and in types', async () => {
  const [input, layer, output] = ['input', 'layer', 'output'].map((kind) => `${kind}/${'block;'.repeat(100)}end`);
  const net = runtime.createNetwork();
  const x = net.addInputLayer(0, { shape: ['batch', 2] }, input);
  net.addOutputLayer(0, net.addActivationLayer({ function: 'relu' }, x, layer), output);
  net.addOutputLayer(1, net.addCastLayer({ type: 'int64' }, x), 'whole_1');
  save('long.weft', net);
  const texts = [
    await printed('inspect long.weft --layers'),
    await printed('bench long.weft --runs 1'),
    await printed('run long.weft --seed 1 --dump long'),
    await printed('compare long.weft --against long -i 5', 3),
  ];
  for (const text of texts) {
    assert.match(text, /\/block;\S*\.\.\.\S*;end/);
    assert.doesNotMatch(text, /\S{90}/);
  }
  assert.equal((await json('inspect long.weft')).inputs[0].name, input);
  const types = `export interface Types { inputs: { "${input}": 'float32'; }; outputs: { "${output}": 'float32'; whole_1: 'int64'; }; } `;
  assert.equal((await printed('inspect long.weft --types')).replace(/\s+/g, ' '), types);
});
