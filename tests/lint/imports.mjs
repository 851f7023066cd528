// Keeps web/src in layers: no files import each other in a cycle, and a folder imports only from those before it.
// Imports of types count, since a reader has to follow those too.
import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { requireFrom } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';

/** '.' has the entry points. */
const FOLDERS = 'base tensors sources gpu engine network model loading remote . image ort compile esbuild cli'.split(
  ' ',
);
const GENERATED_FOR = {
  'generated/descriptors.ts': 'engine',
  'generated/layers.ts': 'network',
  'generated/task-board.ts': 'engine',
};

const source = path.join(root, 'web/src');
const rankOf = (file) => FOLDERS.indexOf(GENERATED_FOR[file] ?? (file.includes('/') ? file.split('/')[0] : '.'));

/** Each file, with the files of web/src that it imports. */
function readImports() {
  const ts = requireFrom('.', 'typescript');
  const files = readdirSync(source, { recursive: true }).filter((file) => file.endsWith('.ts'));
  const importsOf = (file) =>
    ts
      .preProcessFile(readFileSync(path.join(source, file), 'utf8'))
      .importedFiles.map(({ fileName }) => path.join(path.dirname(file), fileName))
      .flatMap((name) => ['.ts', '.d.ts'].map((ending) => name.replace(/\.js$/, ending)))
      .filter((name) => files.includes(name));
  return new Map(files.map((file) => [file, importsOf(file)]));
}

export function checkImports() {
  const imports = readImports();
  const faults = [];
  const visited = new Set();
  const visit = (file, trail) => {
    if (trail.includes(file)) faults.push(`a cycle: ${[...trail.slice(trail.indexOf(file)), file].join(' -> ')}`);
    if (visited.has(file)) return;
    visited.add(file);
    if (rankOf(file) < 0) faults.push(`${file} is in a folder that tests/lint/imports.mjs doesn't list`);
    for (const imported of imports.get(file)) {
      if (rankOf(imported) > rankOf(file)) faults.push(`${file} imports ${imported}, whose folder comes later`);
      visit(imported, [...trail, file]);
    }
  };
  for (const file of imports.keys()) visit(file, []);
  if (faults.length) throw new Error(faults.join('\n'));
}
