interface Builtins {
  'node:fs/promises': typeof import('node:fs/promises');
  'node:os': typeof import('node:os');
  'node:path': typeof import('node:path');
  'node:url': typeof import('node:url');
  'node:worker_threads': typeof import('node:worker_threads');
}

/** One of Node's modules, or nothing elsewhere. It is asked for at run time, so that bundlers see no import of it. */
export function nodeModule<Id extends keyof Builtins>(id: Id): Builtins[Id] | undefined {
  const host = (globalThis as { process?: Partial<NodeJS.Process> }).process;
  return host?.getBuiltinModule?.(id);
}

/** Those for reading files. */
export function nodeModules() {
  const [fs, path, url] = [nodeModule('node:fs/promises'), nodeModule('node:path'), nodeModule('node:url')];
  return fs && path && url && { fs, path, url };
}

export type NodeModules = NonNullable<ReturnType<typeof nodeModules>>;
