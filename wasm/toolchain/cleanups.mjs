// While an exception passes, each function's clean-up starts by moving the stack pointer back to its own frame. The core
// has thousands of these, and needs none: the destructors can as well run further down the stack, and whatever catches the
// exception, in C++ or in JavaScript, restores the pointer itself.
import { rmSync, writeFileSync } from 'node:fs';
import { runBinaryen } from './binaryen.mjs';
import { BINARYEN_PASSES } from './cmake.mjs';

/** Only a clean-up is a `catch_all`: C++'s `catch (...)` names a tag. The stack pointer is the first global. */
const RESTORING = /(?<=\(catch_all)\s+\(global\.set \$global\$0\s+\(local\.get \$\d+\)\s+\)/g;

/**
 * Rewrites a module that has no names.
 * @param {string} file
 */
export function shortenCleanups(file) {
  const text = `${file}.wat`;
  writeFileSync(text, runBinaryen('wasm-dis', file).replace(RESTORING, ''));
  runBinaryen('wasm-opt', ...BINARYEN_PASSES, '--reorder-functions', text, '-o', file);
  rmSync(text);
}
