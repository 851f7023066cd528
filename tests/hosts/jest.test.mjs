import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFaceOutcome } from '../browser/face-model.mjs';
import { runIn } from '../package/tarball.mjs';
import { createApp, toolPath } from './app.mjs';

const app = createApp('jest');

for (const environment of ['node', 'jsdom']) {
  test(`Jest, in its ${environment} environment`, () => {
    const jest = ['--experimental-vm-modules', toolPath('jest/bin/jest.js'), `--env=${environment}`];
    const outcomes = JSON.parse(runIn(app, process.execPath, ...jest));
    assert.equal(outcomes.length, 3);
    for (const outcome of outcomes) assertFaceOutcome(outcome);
    assert.equal(outcomes[0].threadsReason, undefined);
  });
}
