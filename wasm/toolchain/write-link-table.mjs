// write-link-table.mjs OUTPUT SIDE_MODULE...: writes the source that keeps what side modules import in the core.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { listSymbols } from './side-modules.mjs';

const [output = '', ...files] = process.argv.slice(2);
const symbols = listSymbols(files.map((file) => readFileSync(file)));
const declarations = symbols.map(
  ({ name, isData }, i) => `${isData ? `extern char symbol${i}` : `void symbol${i}()`} asm("${name}");`,
);
const source = `extern "C" {
${declarations.join('\n')}
static void* const table[] = {${symbols.map((_, i) => `(void*)&symbol${i}`).join(', ')}};
void* const* WeftLinkTable() { return table; }
}
`;
// An unchanged file spares the core's link.
if (!existsSync(output) || readFileSync(output, 'utf8') !== source) writeFileSync(output, source);
