// weftnn/esbuild. Other bundlers follow `new URL('./file', import.meta.url)` by themselves.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Plugin, PluginBuild } from 'esbuild';
import { includeCompiledModels } from './compiled-models.js';

const dist = path.dirname(path.dirname(fileURLToPath(import.meta.url)));
const MAIN = path.join(dist, 'index.js');
const MODEL_WORKER = path.join(dist, 'model-worker.js');
const OWN_FILE = /"\.\/((?:core|core-threads|gpu|operators)\.wasm|(?:kernel|model)-worker\.js)"/g;
const AS_FILE = '?file';

/** One of the package's modules, with the path of each file that it needs replaced by an import of that file. */
async function importOwnFiles(module: string): Promise<string> {
  let imports = '';
  const code = (await readFile(module, 'utf8')).replace(OWN_FILE, (_, file: string, offset: number) => {
    imports += `\nimport ownFile${offset} from './${file}${AS_FILE}';`;
    return `ownFile${offset}`;
  });
  return code + imports;
}

/** It is placed like any other asset, and names the cores just as the app's bundle does. */
async function bundleModelWorker({ esbuild, initialOptions }: PluginBuild): Promise<Uint8Array | undefined> {
  const { assetNames = '[name]-[hash]', publicPath, outbase, absWorkingDir } = initialOptions;
  const { outputFiles, metafile } = await esbuild.build({
    ...{ assetNames, publicPath, outbase, absWorkingDir },
    entryPoints: [MODEL_WORKER],
    entryNames: assetNames,
    outdir: 'unwritten',
    write: false,
    metafile: true,
    bundle: true,
    format: 'esm',
    minifyWhitespace: true,
    plugins: [pluginFor(MODEL_WORKER)],
  });
  const [entry = ''] = Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint) ?? [];
  return outputFiles.find((file) => path.basename(file.path) === path.basename(entry))?.contents;
}

function pluginFor(module: string): Plugin {
  return {
    name: 'weftnn',
    setup(build) {
      includeCompiledModels(build);
      build.onResolve({ filter: /\?file$/ }, ({ path: specifier, importer }) =>
        importer === module
          ? { path: path.join(dist, specifier.slice(0, -AS_FILE.length)), pluginData: AS_FILE }
          : undefined,
      );
      build.onLoad({ filter: /(index\.js|-worker\.js|\.wasm)$/ }, async ({ path: file, pluginData }) => {
        if (file === module) return { contents: await importOwnFiles(module) };
        if (pluginData !== AS_FILE) return undefined;
        return { contents: await (file === MODEL_WORKER ? bundleModelWorker(build) : readFile(file)), loader: 'file' };
      });
    },
  };
}

/** An esbuild plugin that puts the wasm files and the workers among the bundle's assets. It needs `format: 'esm'`. */
export const weftnn = (): Plugin => pluginFor(MAIN);
