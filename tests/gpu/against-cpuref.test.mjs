// The trials of tests/kernels and the networks of tests/random, on GpuAcc. Each adapter gets seeds of its own.
// This is the longest file, so its name puts it among the first to start.
import { test } from 'node:test';
import { buildPrograms, PROGRAMS, startProgram } from './programs/programs.mjs';

/** They are there for CpuAcc's shortcuts. On the GPU they share one kernel, which SwiftShader is slow to compile. */
const WIDE_CONVOLUTIONS =
  'Window.Dilated*:*Vocoder:*MoreWeights*:*WidenedShortcut*:Exactness.A*Convolution*:Exactness.AFilter*';

await buildPrograms(...Object.values(PROGRAMS));

for (const [title, program, ...args] of [
  ['each kernel agrees with CpuRef, on lavapipe', 'kernels', '--gtest_brief=1', '--share=0.02'],
  [
    'each kernel agrees with CpuRef, on SwiftShader',
    'kernels',
    '--gtest_brief=1',
    '--swiftshader',
    '--first=1000',
    '--share=0.001',
    `--gtest_filter=-${WIDE_CONVOLUTIONS}`,
  ],
  ['random networks agree with CpuRef, on lavapipe', 'random', '0', '40'],
  ['random networks agree with CpuRef, on SwiftShader', 'random', '--swiftshader', '1000', '12'],
]) {
  test(title, (t) => {
    const output = startProgram(PROGRAMS[program], args, { stdio: 'pipe', maxBuffer: Infinity });
    for (const line of output.trim().split('\n')) t.diagnostic(line);
  });
}
