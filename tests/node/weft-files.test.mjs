// Files that earlier releases wrote must go on opening. data/write-files.mjs says what they hold.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { floats, runtime } from './support.mjs';

const VERSIONS = [1];

for (const version of VERSIONS) {
  const file = (suffix) => new URL(`data/version-${version}${suffix}.weft`, import.meta.url);

  test(`a file of version ${version} runs`, async () => {
    const seen = [];
    const Copy = { infer: (inputs) => inputs, compute: (inputs, attributes) => (seen.push(attributes), inputs) };
    const model = await load(file(''), { customOperators: { Copy } });
    assert.deepEqual(model.inputs[2], { name: 'image', type: 'float32', shape: ['batch', 1, 2, 1], bindingId: 2 });
    // The convolution gives 1 + 20 - 5 and 2 - 5. Then the negative one is halved, and each is repeated.
    assert.deepEqual(model.runSync({ x: [1], rounds: 2, image: [1, 2] }), {
      y: floats([1], 3),
      features: floats([1, 1, 4, 1], 16, 16, -1.5, -1.5),
    });
    assert.deepEqual(seen, [{ whole: 1, real: 0.5, text: 'é', wholes: [1, 2], reals: [1.5], tensor: floats([1], 2) }]);
  });

  test(`every name and default of version ${version} is still the same`, async () => {
    const net = await runtime.parse(file('-names'), { customOperators: { '': { infer() {}, compute() {} } } });
    const firsts = net.layers.filter((layer, i, layers) => layer.type !== layers[i - 1]?.type);
    assert.ok(firsts.length > 40);
    for (const { type, descriptor } of firsts) assert.deepEqual(net.addLayer(type).descriptor, descriptor);
  });
}
