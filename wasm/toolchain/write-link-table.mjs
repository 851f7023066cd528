// write-link-table.mjs OUTPUT SIDE_MODULE...: writes the source that keeps what side modules import in the core.
//
// Once a function's address is taken, the optimizer may no longer simplify its parameters, and each call of it in the
// core is longer. So for a function that side modules only call, the table holds another that passes the call on.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { runTool } from './cmake.mjs';
import { listSymbols } from './side-modules.mjs';

/** @typedef {{ result: string, parameters: string[] }} Signature In C++ types. */

/** @type {Record<number, string>} */
const FOR_WASM_TYPES = { 0x7f: 'int', 0x7e: 'long long', 0x7d: 'float', 0x7c: 'double', 0x7b: 'Vector' };

/** @type {Record<string, string>} */
const FOR_LLVM_TYPES = {
  void: 'void',
  ptr: 'void*',
  i32: 'int',
  i64: 'long long',
  float: 'float',
  double: 'double',
  'i1 zeroext': 'bool',
  'i8 zeroext': 'unsigned char',
};

/** @param {string} text A result or parameter of LLVM's, with its attributes. */
function fromLlvm(text) {
  const words = text.split(' ');
  const type = words.find((word) => /^(void|ptr|i\d+|float|double)$/.test(word));
  return text.includes('<') ? undefined : FOR_LLVM_TYPES[words.includes('zeroext') ? `${type} zeroext` : String(type)];
}

/**
 * The optimizer follows a call only if it has the callee's very types, and wasm doesn't tell a pointer from an integer.
 * So they are read from the bitcode that a link with LTO leaves beside a module. Other links leave none.
 * @param {string} module
 * @returns {[string, Signature][]}
 */
function readExactSignatures(module) {
  const bitcode = `${module}.0.5.precodegen.bc`;
  if (!existsSync(bitcode)) return [];
  const text = runTool('llvm-dis', [bitcode, '-o', '-'], { stdio: 'pipe', maxBuffer: Infinity });
  return [...text.matchAll(/^declare (.*) @(\w+)\((.*)\)/gm)].flatMap(([, returned = '', name = '', list = '']) => {
    const items = list.replace(/"[^"]*"/g, '').replace(/\((?:[^()]|\([^()]*\))*\)/g, '');
    const [result, ...parameters] = [returned, ...(items ? items.split(', ') : [])].map(fromLlvm);
    return result && parameters.every((type) => type !== undefined) ? [[name, { result, parameters }]] : [];
  });
}

const [output = '', ...files] = process.argv.slice(2);
const exactSignatures = new Map(files.flatMap(readExactSignatures));
const symbols = listSymbols(files.map((file) => readFileSync(file)));

const entries = symbols.map(({ name, isData, isOnlyCalled, signature }, i) => {
  if (isData) return `extern char entry${i} asm("${name}");`;
  const exact = isOnlyCalled ? exactSignatures.get(name) : undefined;
  if (!exact) {
    const [result = 'void'] = (signature?.results ?? []).map((type) => FOR_WASM_TYPES[type]);
    return `${result} entry${i}(${(signature?.parameters ?? []).map((type) => FOR_WASM_TYPES[type]).join()}) asm("${name}");`;
  }
  const { result, parameters } = exact;
  const declared = parameters.map((type, place) => `${type} p${place}`).join();
  const passed = parameters.map((_, place) => `p${place}`).join();
  return `${result} callee${i}(${declared}) asm("${name}");
static ${result} entry${i}(${declared}) { return callee${i}(${passed}); }`;
});
const source = `using Vector = int __attribute__((vector_size(16)));
extern "C" {
${entries.join('\n')}
static void* const table[] = {${symbols.map((_, i) => `(void*)&entry${i}`).join(', ')}};
void* const* WeftLinkTable() { return table; }
}
`;
// An unchanged file spares the core's link.
if (!existsSync(output) || readFileSync(output, 'utf8') !== source) writeFileSync(output, source);
