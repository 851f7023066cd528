// The API reference is docs/api.md and the pages that it links. It must name all that the declarations make public.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { requireFrom } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { readPage } from './pages.mjs';

const ts = requireFrom('.', 'typescript');

const linked = [...readPage('docs/api.md').matchAll(/\]\(([\w-]+\.md)/g)].map(([, file]) => file);
const reference = [...new Set(['api.md', ...linked])].map((file) => readPage(`docs/${file}`)).join('\n');
const layers = new Set(readPage('docs/layers.md').match(/(?<=^## )\w+/gm));
const words = new Set(reference.match(/```[^]*?```|`[^`]+`/g).flatMap((code) => code.match(/\w+/g) ?? []));

/** The reference gives these once for all layers, as `add<Name>Layer` and `<Name>Descriptor`. */
const isOfLayer = (name) => layers.has(name.replace(/^add(\w+)Layer$|^(\w+)Descriptor$/, '$1$2'));

const entries = Object.entries(JSON.parse(readPage('package.json')).exports).filter(
  ([entry, { types }]) => types && !entry.includes('*'),
);
const fileOf = ({ types }) => path.join(root, types);
const program = ts.createProgram(
  entries.map(([, files]) => fileOf(files)),
  { module: ts.ModuleKind.NodeNext, types: [] },
);
const checker = program.getTypeChecker();

const isOurs = ({ declarations = [] }) =>
  declarations.some((each) => {
    const isHidden = ts.getCombinedModifierFlags(each) & ts.ModifierFlags.NonPublicAccessibilityModifier;
    return !isHidden && each.getSourceFile().fileName.startsWith(path.join(root, 'dist'));
  });

/** A type's members, and those of the objects that its methods take. */
function membersOf(type) {
  const parameters = type.getCallSignatures().flatMap((signature) => signature.getParameters());
  const options = parameters.map((each) => checker.getTypeOfSymbol(each).getNonNullableType());
  return [type, ...options].flatMap((each) => checker.getPropertiesOfType(each)).filter(isOurs);
}

function namesOf(exported) {
  const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
  const isType = symbol.flags & ts.SymbolFlags.Type;
  const members = membersOf(isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol));
  const methods = members.filter(({ flags }) => flags & ts.SymbolFlags.Method);
  const options = methods.flatMap((method) => membersOf(checker.getTypeOfSymbol(method)));
  return [exported, ...members, ...options].map(({ name }) => name).filter((name) => !/^(#|__)/.test(name));
}

for (const [entry, files] of entries) {
  test(`the reference names what ${path.join('weftnn', entry)} exports`, () => {
    const exports = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(fileOf(files))));
    // onnxruntime's own reference has the members of its classes.
    const names = entry === './ort' ? exports.map(({ name }) => name) : exports.flatMap(namesOf);
    assert.ok(names.length > 0);
    const missing = [...new Set(names)].filter((name) => !words.has(name) && !isOfLayer(name));
    assert.ok(missing.length === 0, `it lacks ${missing.join(', ')}`);
  });
}
