// Files that Arm NN itself wrote. It has no package but Debian's.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { runTool } from '../../wasm/toolchain/cmake.mjs';
import { debianFiles, isDebian12 } from '../../wasm/toolchain/debian.mjs';
import { root, run } from '../../wasm/toolchain/process.mjs';
import { assertWithinSteps, checkAll, decode, parseCases, toTensors } from './onnx-support.mjs';
import { runtime } from './support.mjs';

function writeCases() {
  const source = path.join(import.meta.dirname, 'armnn/serialized.cpp');
  const armnn = path.join(debianFiles('armnn'), 'usr');
  const libraries = path.join(armnn, 'lib/x86_64-linux-gnu');
  const program = path.join(root, 'build/armnn/serialized');
  ensureInstalled(path.dirname(program), readFileSync(source, 'utf8'), () => {
    mkdirSync(path.dirname(program));
    // Arm NN needs the system's C library, which is newer than the one that the toolchain links against.
    const link = [`-L${libraries}`, '-larmnn', '-larmnnSerializer', '-Wl,--allow-shlib-undefined'];
    runTool('clang++', ['-std=c++20', `-isystem${armnn}/include`, source, ...link, '-o', program]);
  });
  const env = { ...process.env, LD_LIBRARY_PATH: libraries };
  return parseCases(run(program, [path.join(libraries, 'armnn22')], { env, stdio: 'pipe' }));
}

const canRunArmNn = isDebian12() && process.arch === 'x64';
const cases = canRunArmNn ? writeCases() : [];
const skip = !canRunArmNn && 'Arm NN is installed only on Debian 12 for x86-64';

for (const backends of [['CpuAcc', 'CpuRef'], ['CpuRef']]) {
  test(`files from Arm NN's serializer give Arm NN's results, on ${backends[0]}`, { skip }, async () => {
    assert.ok(cases.length >= 6);
    await checkAll(cases, async ({ model: bytes, runs: [{ inputs, outputs }] }) => {
      const model = await runtime.load(decode(bytes), { backends });
      const results = model.runSync(toTensors(inputs));
      model.dispose();
      for (const [id, expected] of Object.entries(toTensors(outputs))) {
        assertWithinSteps(results[id], expected, /^u?int8$/.test(expected.type) ? 1 : 0, `output ${id}`);
      }
    });
  });
}
