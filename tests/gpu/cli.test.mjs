// The command line on the GPU, through the package `webgpu` as its user would install it.
import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { execute, inFolder, program, save, weftnn } from '../node/cli/support.mjs';
import { networkOf, relu } from '../node/support.mjs';
import { dawnPath, driverEnvironment } from './vulkan.mjs';

// Large enough to be worth a trip to the GPU.
const body = (net, x) =>
  relu(net, net.addMatMulLayer({}, [x, { data: new Float32Array(1 << 18).fill(1), shape: [512, 512] }]));
save('product.weft', networkOf({ shape: [32, 512] }, body));

/** Dawn has its own things to say on stderr. */
async function json(line) {
  return JSON.parse((await weftnn(`${line} --json`)).stdout);
}

test('without the package, or without an adapter, the error says so', async () => {
  for (const backend of ['GpuAcc', 'auto'])
    assert.match((await json(`bench product.weft --backend ${backend}`)).error.message, /run `npm install webgpu`/);
  mkdirSync(inFolder('node_modules'));
  symlinkSync(path.dirname(dawnPath()), inFolder('node_modules/webgpu'));
  process.env.VK_DRIVER_FILES = inFolder('none.json');
  const { error } = await json('bench product.weft --backend gpuacc');
  assert.equal(error.code, 'gpu-failed');
  assert.match(error.message, /no adapter/);
});

test('run, compare and bench use the GPU, and auto tells why it does not', async () => {
  Object.assign(process.env, driverEnvironment);
  const { status, stdout } = await weftnn('run product.weft -i 2 --backend GpuAcc');
  assert.deepEqual([status, /1024 1024/.test(stdout)], [0, true]);
  const { backend, difference } = await json('compare product.weft --backend GpuAcc');
  assert.deepEqual([backend, difference], ['GpuAcc', null]);
  const { layers } = await json('bench product.weft --backend GpuAcc --runs 1');
  assert.ok(layers.some((layer) => layer.backend === 'GpuAcc' && layer.multiplyAdds > 0));
  const { backends, backendsReason } = await json('bench product.weft --backend auto --runs 1');
  assert.equal(backends[0], 'CpuAcc');
  assert.match(backendsReason, /software/);
});

test("bench waits for auto's choice, on a host that has its own navigator.gpu", async () => {
  const lavapipe = JSON.stringify(import.meta.resolve('./lavapipe.mjs'));
  const passForHardware = `
    const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = async function (wishes) {
      return Object.assign(await requestDevice.call(this, wishes), { adapterInfo: {} });
    };`;
  save('hardware.mjs', `import ${lavapipe};${passForHardware}`);
  const line = 'bench product.weft --backend auto --runs 1 --json'.split(' ');
  const { stdout } = await execute(process.execPath, ['--import', './hardware.mjs', program, ...line]);
  assert.match(JSON.parse(stdout).backendsReason, /\d ms/);
});
