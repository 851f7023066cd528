// write-link-table.mjs OUTPUT SIDE_MODULE...: writes the source that keeps what side modules import in the core.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { listSymbols } from './side-modules.mjs';

/** @type {Record<number, string>} */
const CPP_TYPES = { 0x7f: 'int', 0x7e: 'long long', 0x7d: 'float', 0x7c: 'double', 0x7b: 'Vector' };
const toCppTypes = (/** @type {number[]} */ types = []) => types.map((type) => CPP_TYPES[type]);

const [output = '', ...files] = process.argv.slice(2);
const symbols = listSymbols(files.map((file) => readFileSync(file)));
const declarations = symbols.map(({ name, isData, signature }, i) => {
  const [result = 'void'] = toCppTypes(signature?.results);
  const parameters = toCppTypes(signature?.parameters).join(', ');
  return `${isData ? `extern char symbol${i}` : `${result} symbol${i}(${parameters})`} asm("${name}");`;
});
const source = `using Vector = int __attribute__((vector_size(16)));
extern "C" {
${declarations.join('\n')}
static void* const table[] = {${symbols.map((_, i) => `(void*)&symbol${i}`).join(', ')}};
void* const* WeftLinkTable() { return table; }
}
`;
// An unchanged file spares the core's link.
if (!existsSync(output) || readFileSync(output, 'utf8') !== source) writeFileSync(output, source);
