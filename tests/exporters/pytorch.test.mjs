// Models as PyTorch's own exporters write them.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { ONNX_EXPORTERS, pytorchPython } from '../../wasm/toolchain/packages.mjs';
import { run } from '../../wasm/toolchain/process.mjs';
import { checkAll, parseCases, runCase } from '../node/onnx-support.mjs';

const env = { ...process.env, PYTHONPATH: path.join(import.meta.dirname, '../node/onnx') };
const script = path.join(import.meta.dirname, 'lists.py');
const cases = parseCases(
  run(pytorchPython(ONNX_EXPORTERS), ['-B', script], { env, stdio: 'pipe', maxBuffer: Infinity }),
);

for (const backends of [undefined, ['CpuRef']]) {
  test(`lists and optionals agree with onnxruntime on ${backends ?? 'the default backends'}`, async () => {
    assert.ok(cases.length > 10);
    await checkAll(cases, (each) => runCase(each, { backends }));
  });
}
