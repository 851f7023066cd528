/** The method that `using` calls. Where a host lacks the symbol, compilers and polyfills look for the second. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');
