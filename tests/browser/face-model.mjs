// The real model that the host tests run, and what their face-case.js must get from it.
import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { npmModules } from '../../wasm/toolchain/packages.mjs';

export const faceModel = path.join(npmModules('demo'), '@mediapipe/face_detection/face_detection_short_range.tflite');

// From ai-edge-litert 2.4.1.
const EXPECTED = [
  0.337619, 1.438878, 36.81204, 20.053205, -5.789656, -5.292864, -3.025939, -3.622999, -3.069945, -5.637459,
];

export function assertFaceOutcome({ error, backends, values }, expectedBackends = ['CpuAcc', 'CpuRef']) {
  assert.equal(error, undefined);
  assert.equal(values.length, EXPECTED.length);
  for (const [i, expected] of EXPECTED.entries()) {
    assert.ok(Math.abs(values[i] - expected) < 1e-3, `value ${i} is ${values[i]}, not ${expected}`);
  }
  assert.deepEqual(backends, expectedBackends);
}

/** For what runEveryWay gives. */
export function assertEveryWay({ alone, onThreads, inWorker }) {
  for (const outcome of [alone, onThreads, inWorker]) assertFaceOutcome(outcome);
  const threads = Math.min(availableParallelism(), 2);
  assert.equal(alone.threads, 1);
  for (const outcome of [onThreads, inWorker]) assert.equal(outcome.threads, threads, outcome.threadsReason);
}
