import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { after } from 'node:test';
import { root } from '../../../wasm/toolchain/process.mjs';
import { temporaryFolder } from '../support.mjs';

export const manifest = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));
export const program = path.join(root, manifest.bin.weftnn);

/** Where the commands run. */
export const folder = temporaryFolder({ after });
export const inFolder = (...names) => path.join(folder, ...names);
export const save = (name, content) => writeFileSync(inFolder(name), content.serialize?.() ?? content);

export function execute(file, args) {
  return new Promise((resolve) => {
    const options = { cwd: folder, env: { ...process.env, TERM: 'xterm' } };
    execFile(file, args, options, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    );
  });
}

export const weftnn = (line) => execute(process.execPath, [program, ...line.split(' ').filter(Boolean)]);

export async function printed(line, expectedStatus = 0) {
  const { status, stdout, stderr } = await weftnn(line);
  assert.deepEqual({ status, stderr }, { status: expectedStatus, stderr: '' });
  return stdout;
}

export const json = async (line, status) => JSON.parse(await printed(`${line} --json`, status));

/** Each case is a command line, its exit status and its one line of error. */
export function assertRefusals(...cases) {
  return Promise.all(
    cases.map(async ([line, expectedStatus, pattern]) => {
      const { status, stdout, stderr } = await weftnn(line);
      assert.match(stderr, /^weftnn: .*\n$/);
      assert.match(stderr, pattern);
      assert.deepEqual({ line, status, stdout }, { line, status: expectedStatus, stdout: '' });
    }),
  );
}
