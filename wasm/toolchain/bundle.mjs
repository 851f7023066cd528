// Makes one module of each entry in web/src, since a page pays a round trip for each level of imports.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { root } from './process.mjs';

/** What a page may need to run a model. The download budget counts these. */
export const RUNTIME_ENTRIES = ['index', 'model-worker', 'kernel-worker'];

/** The optional imports and the command line, such as 'ort/index' for dist/ort/index.js. */
export const OPTIONAL_ENTRIES = [
  'image/index',
  'ort/index',
  'esbuild/index',
  'compile/index',
  'compile/standalone/index',
  'cli/index',
];

const source = path.join(root, 'web/src');

/**
 * The glue is always given its instance, so the minifier may drop its code for fetching one. It would still read its
 * own URL at each start, which throws in a bundled AudioWorklet, and find its folder, where a throw takes milliseconds.
 * @param {string} glue
 */
const trimGlue = (glue) =>
  glue
    .replace(/if ?\(Module\["instantiateWasm"\]\)/, 'if (true)')
    .replace(/new URL\(["']\.["'], ?_scriptName\)\.href/, '""')
    .replaceAll('import.meta.url', '""');

/**
 * An optional entry imports dist/index.js rather than copying it, so that they all share its classes.
 * @param {string} dist
 * @returns {import('esbuild').Plugin}
 */
const linkToPackage = (dist) => ({
  name: 'package',
  setup(plugin) {
    plugin.onResolve({ filter: /^\.\/core\.js$/ }, () => ({ path: path.join(dist, 'core.js') }));
    plugin.onLoad({ filter: /\.js$/ }, ({ path: file }) =>
      path.dirname(file) === dist ? { contents: trimGlue(readFileSync(file, 'utf8')) } : undefined,
    );
    plugin.onResolve({ filter: /\/index\.js$/ }, ({ path: specifier, resolveDir }) =>
      path.resolve(resolveDir, specifier) === path.join(source, 'index.js')
        ? { path: '../index.js', external: true }
        : undefined,
    );
  },
});

/** @type {import('terser').MinifyOptions} */
const MINIFY = {
  module: true,
  ecma: 2020,
  // For stack traces.
  keep_classnames: true,
  keep_fnames: true,
  // A function that is moved into its caller is made anew in each call, and keeps the caller's variables alive.
  compress: { passes: 2, reduce_funcs: false, inline: false },
  // Node prints the whole line of an uncaught error.
  format: { max_line_len: 500, comments: /webpackIgnore|@vite-ignore/ },
};

/** @param {string} dist The package's folder, which holds the glue already. */
export async function bundle(dist) {
  // They may have been installed only just now.
  const { build } = await import('esbuild');
  const { minify } = await import('terser');
  for (const entry of [...RUNTIME_ENTRIES, ...OPTIONAL_ENTRIES]) {
    const { outputFiles } = await build({
      entryPoints: [path.join(source, `${entry}.ts`)],
      bundle: true,
      packages: 'external',
      format: 'esm',
      target: 'es2022',
      write: false,
      logLevel: 'warning',
      plugins: [linkToPackage(dist)],
    });
    const { code = '' } = await minify(
      outputFiles.map(({ text }) => text),
      MINIFY,
    );
    const file = path.join(dist, `${entry}.js`);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, code, { mode: code.startsWith('#!') ? 0o755 : 0o644 });
  }
}
