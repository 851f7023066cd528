// A call takes its arguments as they are at that moment, and refuses those that would do nothing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { countingLoop, failure, floats, networkOf, relu } from './support.mjs';

const loop = countingLoop().serialize();
const file = networkOf({ shape: [2] }, relu).serialize();

for (const worker of [false, true]) {
  const where = worker ? 'in a worker' : 'here';

  async function open(t, source, options) {
    const model = await load(source, { ...options, worker });
    t.after(() => model.dispose());
    return model;
  }

  /** Makes later runs wait, until the function that this returns is called. */
  function block(model) {
    const controller = new AbortController();
    model.run({ x: [0], rounds: 2n ** 62n }, { signal: controller.signal }).catch(() => undefined);
    return () => controller.abort();
  }

  test(`queued runs fill the arrays that they were given, ${where}`, async (t) => {
    const model = await open(t, loop);
    const unblock = block(model);
    const arrays = [new Float32Array(1), new Float32Array(1)];
    const options = { outputs: {} };
    const runs = arrays.map((array, i) => {
      options.outputs.y = array;
      return model.run({ x: [0], rounds: i + 1 }, options);
    });
    unblock();
    await Promise.all(runs);
    assert.deepEqual(arrays, [Float32Array.of(1), Float32Array.of(2)]);
  });

  test(`a queued search compares with the tensors and the tolerance that it was given, ${where}`, async (t) => {
    const model = await open(t, loop, { debug: ['loop'] });
    const other = await open(t, loop, { debug: ['loop'] });
    const unblock = block(model);
    const [inputs, tensor, options] = [{ x: [0], rounds: 3 }, floats([1], 3), {}];
    const searches = [{ loop: tensor }, [{ tensorName: 'loop', tensor }], other].map((expected) =>
      model.findDifference(inputs, expected, options),
    );
    tensor.data[0] = 9;
    options.absolute = -1;
    unblock();
    assert.deepEqual(await Promise.all(searches), [undefined, undefined, undefined]);
  });

  test(`a debug callback that would never be called is refused, ${where}`, async (t) => {
    for (const debug of [undefined, []]) {
      const model = await open(t, file, { debug });
      assert.throws(() => model.registerDebugCallback(() => undefined), failure('invalid-state', "'debug'"));
      model.registerDebugCallback(null);
    }
  });
}
