import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

test("the package's types accept right calls and refuse wrong ones, without Node's types", () => {
  const tsc = fileURLToPath(import.meta.resolve('typescript/bin/tsc'));
  const { stdout, status } = spawnSync(process.execPath, [tsc, '-p', path.join(import.meta.dirname, 'types')], {
    encoding: 'utf8',
  });
  assert.deepEqual({ stdout, status }, { stdout: '', status: 0 });
});
