import assert from 'node:assert/strict';
import path from 'node:path';
import { assertFaceOutcome } from '../browser/face-model.mjs';
import { runIn } from '../package/tarball.mjs';

/** Compiles the app's model into its folder `face`, with the package that it has installed. */
export function addCompiledFace(app) {
  runIn(app, path.join(app, 'node_modules/.bin/weftnn'), 'compile', 'public/face.tflite', '--output', 'face');
  return app;
}

/** A compiled model has no backends. */
export function assertCompiledOutcome(outcome) {
  assert.equal(outcome.backends, undefined);
  assertFaceOutcome({ ...outcome, backends: [] }, []);
}
