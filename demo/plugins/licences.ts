import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import type { Plugin } from 'vite';
import { MAGIKA_NOTICE } from './magika.ts';

const demo = path.join(import.meta.dirname, '..');
const read = (...steps: string[]) => readFileSync(path.join(demo, ...steps), 'utf8');

function noticeOf(folder: string): string {
  const { name, version, license } = JSON.parse(read(folder, 'package.json')) as Record<string, string>;
  const files = readdirSync(path.join(demo, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const heading = `${name} ${version} (${license})\nSource: https://www.npmjs.com/package/${name}/v/${version}`;
  return [heading, ...files.map((file) => read(folder, file))].join('\n\n');
}

/** Writes licences.txt. Vite's own list would miss what is in workers, and what is served as a file. */
export function licences(): Plugin {
  return {
    name: 'licences',
    generateBundle() {
      const { packages } = JSON.parse(read('package-lock.json')) as { packages: Record<string, { dev?: true }> };
      const shipped = Object.keys(packages).filter((folder) => folder && !packages[folder]!.dev);
      const notices = [
        `weftnn\n\n${read('../LICENSE')}`,
        read('../dist/THIRD_PARTY_LICENSES.txt'),
        ...shipped.map(noticeOf),
        MAGIKA_NOTICE,
      ];
      this.emitFile({ type: 'asset', fileName: 'licences.txt', source: notices.join(`\n\n${'='.repeat(80)}\n\n`) });
    },
  };
}
