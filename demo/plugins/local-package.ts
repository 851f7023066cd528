import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { Plugin } from 'vite';

const root = path.join(import.meta.dirname, '../..');

/** Resolves `weftnn` to this checkout's build, through the package's public exports alone. */
export function localPackage(): Plugin {
  const { exports } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8')) as {
    exports: Record<string, string | { default: string }>;
  };
  const alias = Object.entries(exports).map(([entry, target]) => ({
    find: new RegExp(`^weftnn${entry.slice(1)}(?=\\?|$)`),
    replacement: path.join(root, typeof target === 'string' ? target : target.default),
  }));
  return { name: 'local-package', config: () => ({ resolve: { alias } }) };
}
