/** Node's modules, or nothing elsewhere. They are asked for at run time, so that bundlers see no import of them. */
export function nodeModules() {
  const host = (globalThis as { process?: Partial<NodeJS.Process> }).process;
  if (!host?.getBuiltinModule) return undefined;
  return {
    fs: host.getBuiltinModule('node:fs/promises'),
    path: host.getBuiltinModule('node:path'),
    url: host.getBuiltinModule('node:url'),
  };
}

export type NodeModules = NonNullable<ReturnType<typeof nodeModules>>;
