import { readFile } from 'node:fs/promises';
import path from 'node:path';
import type { PluginBuild } from 'esbuild';
import { BANNER, URL_OF_FILE } from '../compile/scripts.js';

const AS_FILE = '?compiled';

/** Makes assets of the files that a compiled model's script finds beside itself. */
export function includeCompiledModels(build: PluginBuild): void {
  build.onLoad({ filter: /index\.js$/, namespace: 'file' }, async ({ path: file }) => {
    const script = await readFile(file, 'utf8');
    if (!script.startsWith(BANNER)) return undefined;
    let imports = '';
    const code = script.replace(URL_OF_FILE, (_, name: string, offset: number) => {
      imports += `\nimport ownFile${offset} from './${name}${AS_FILE}';`;
      return `new URL(ownFile${offset}`;
    });
    return { contents: code + imports };
  });
  build.onResolve({ filter: /\?compiled$/ }, ({ path: specifier, resolveDir }) => ({
    path: path.join(resolveDir, specifier.slice(0, -AS_FILE.length)),
    pluginData: AS_FILE,
  }));
  build.onLoad({ filter: /\.(wasm|bin)$/ }, async ({ path: file, pluginData }) =>
    pluginData === AS_FILE ? { contents: await readFile(file), loader: 'file' } : undefined,
  );
}
