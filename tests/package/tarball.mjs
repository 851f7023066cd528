// The package as users get it, packed once for all the tests from dist/ as it stands.
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { root, run } from '../../wasm/toolchain/process.mjs';

/** Without what `npm test` passes down, which would point npm back at the checkout, or the test runner does. */
export const userEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(NODE_TEST_|npm_(?!config_(registry|cache)))/.test(name)),
  ),
  npm_config_update_notifier: 'false',
  NO_COLOR: '1',
};

export const runIn = (cwd, command, ...args) =>
  run(command, args, { cwd, env: userEnv, stdio: 'pipe', maxBuffer: Infinity });

function hashOfPackage() {
  const hash = createHash('sha256').update(readFileSync(path.join(root, 'package.json')));
  for (const file of readdirSync(path.join(root, 'dist'), { recursive: true, withFileTypes: true })) {
    if (file.isFile()) hash.update(file.name).update(readFileSync(path.join(file.parentPath, file.name)));
  }
  return hash.digest('hex');
}

export function tarball() {
  const folder = path.join(root, 'build/tarball');
  ensureInstalled(folder, hashOfPackage(), () => {
    mkdirSync(folder);
    runIn(root, 'npm', 'pack', '--ignore-scripts', '--pack-destination', folder);
  });
  return path.join(
    folder,
    readdirSync(folder).find((file) => file.endsWith('.tgz')),
  );
}

/** Makes a fresh app of these folders' files, and installs the package in it. */
export function installApp(app, folders, spec = tarball()) {
  rmSync(app, { recursive: true, force: true });
  mkdirSync(app, { recursive: true });
  for (const folder of folders) cpSync(path.join(root, folder), app, { recursive: true });
  writeFileSync(path.join(app, 'package.json'), '{ "private": true, "type": "module" }');
  runIn(app, 'npm', 'install', '--no-audit', '--no-fund', '--no-package-lock', spec);
  return app;
}
