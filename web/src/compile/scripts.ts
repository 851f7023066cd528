// The scripts in a compiled model's folder.
import { type Description, WEIGHTS_FILE } from './standalone/description.js';

/** Starts every file of text, so that tools can tell them. */
export const BANNER = '// Written by weftnn compile.';
/** In the main script. */
export const URL_OF_FILE = /new URL\("\.\/([\w.-]+)"/g;
export const PROBE_FILE = 'probe.wasm';

/**
 * JSON whose strings hold only plain characters. Names from a model are then no more than text to anything that reads
 * it, even a bundler that looks for `import.meta.url` with a regular expression.
 */
export function toLiteral(value: unknown): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/"(?:[^"\\]|\\.)*"/g, (quoted) => {
    const text = JSON.parse(quoted) as string;
    return `"${text.replace(/[^\w ,:/-]/g, escape)}"`;
  });
}

const filesOf = (modules: string[]) => [...new Set(modules)].map((name) => `${name}.wasm`);

/** `bundle` is that of ./standalone. */
export function mainScript(description: Description, bundle: string): string {
  const files = [WEIGHTS_FILE, ...filesOf(Object.values(description.modules))];
  return [
    BANNER,
    `const MODEL = ${toLiteral(description)};`,
    'const URLS = {',
    ...files.map((file) => `  '${file}': () => new URL("./${file}", import.meta.url),`),
    '};',
    bundle,
    '',
  ].join('\n');
}

/** workerd compiles only what a script imports. Its engine is recent, so few of the modules can be its own. */
export function workerdScript({ modules }: Description): string {
  const names = [...new Set(Object.entries(modules).flatMap(([host, name]) => (/plain|older/.test(host) ? [] : name)))];
  return [
    BANNER,
    "import { loadSync, moduleFor } from './index.js';",
    `import probe from './${PROBE_FILE}';`,
    `import weights from './${WEIGHTS_FILE}';`,
    ...names.map((name, i) => `import module${i} from './${name}.wasm';`),
    '',
    `const modules = { ${names.map((name, i) => `'${name}': module${i}`).join(', ')} };`,
    '',
    "export { WeftError } from './index.js';",
    'export const load = async () => loadSync({ wasm: modules[moduleFor(probe)], weights });',
    '',
  ].join('\n');
}
