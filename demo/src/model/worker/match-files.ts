// Which input each dropped file is for. Where that is in doubt it asks, since a guess could go unnoticed.
import type { PortInfo } from 'weftnn';
import { shapeOfNpy } from '../../shared/npy.js';
import { isOpen, pictureLayoutOf, sourceOf } from '../input-plan.js';

/** A file's name can't hold every character of a tensor's. */
const plain = (name: string) => name.replaceAll(/[/\\:*?"<>|]/g, '_');

const takesShape = ({ shape, hasRank }: PortInfo, sizes: number[]) =>
  hasRank === false || (shape.length === sizes.length && shape.every((size, i) => isOpen(size) || size === sizes[i]));

/** The input of the file's name, or else those that it fits. */
async function candidatesFor(file: File, ports: readonly PortInfo[]): Promise<PortInfo[]> {
  const isPicture = sourceOf(file) === 'picture';
  const able = ports.filter((port) => !isPicture || pictureLayoutOf(port));
  if (able.length === 0) throw new Error(`no input of this model takes ${isPicture ? 'a picture' : 'a file'}.`);
  const named = able.filter(({ name }) => plain(name) === plain(file.name.replace(/\.\w+$/, '')));
  if (named.length > 0) return named;
  // With one input there is no doubt, and a run says best what is wrong with a shape.
  if (isPicture || able.length === 1) return able;
  const sizes = await shapeOfNpy(file);
  return able.filter((port) => takesShape(port, sizes));
}

/** For each file, the index of its input. No two share one. */
export async function matchFiles(files: File[], ports: readonly PortInfo[]): Promise<number[]> {
  const candidates = await Promise.all(files.map((file) => candidatesFor(file, ports)));
  const matches = new Map<File, PortInfo>();
  // Each file that is placed may leave another with one choice.
  for (let known = -1; known < matches.size;) {
    known = matches.size;
    files.forEach((file, i) => {
      const free = candidates[i]!.filter((port) => ![...matches.values()].includes(port));
      if (!matches.has(file) && free.length === 1) matches.set(file, free[0]!);
    });
  }
  return files.map((file) => {
    if (matches.has(file)) return ports.indexOf(matches.get(file)!);
    throw new Error(`it isn't clear which input ${file.name} is for. Give each file the name of its input.`);
  });
}
