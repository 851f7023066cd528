// Joins web/src and the core's glue into a few modules, since a page pays a round trip for each level of imports.
import path from 'node:path';
import { root } from './process.mjs';

/**
 * @param {string} dist
 * @param {string[]} entries They share the modules that they have in common.
 */
async function bundleTogether(dist, entries) {
  // It may have been installed only just now.
  const { build } = await import('esbuild');
  const source = path.join(root, 'web/src');
  await build({
    entryPoints: entries.map((file) => path.join(source, file)),
    outdir: dist,
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2022',
    // Names stay for stack traces, and white space for the comments that other bundlers read. Both compress well.
    minifySyntax: true,
    logLevel: 'warning',
    plugins: [
      {
        name: 'glue',
        setup(plugin) {
          plugin.onResolve({ filter: /^\.\/core\.js$/ }, () => ({ path: path.join(dist, 'core.js') }));
        },
      },
    ],
  });
}

/** @param {string} dist The package's folder, which holds the glue already. */
export async function bundle(dist) {
  await bundleTogether(dist, ['index.ts', 'model-worker.ts']);
  // A load waits for this one to start, so it comes in a single request.
  await bundleTogether(dist, ['kernel-worker.ts']);
}
