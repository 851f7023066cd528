// Finds the files that hold an ONNX model's weights. The model chooses their names, so they are not trusted.
import { WeftError } from '../base/errors.js';
import { type NodeModules, nodeModules } from '../base/node.js';
import { type FileFacts, OpenFile, readFailure } from './open-file.js';
import type { Source } from './source.js';

function segmentsOf(location: string): string[] {
  return location.split(/[/\\]/).filter((segment) => segment !== '' && segment !== '.');
}

function outsideError(location: string): WeftError {
  return new WeftError('invalid-model', `the external data file '${location}' is outside the model's folder`);
}

async function findBesidePath(modelPath: string, location: string): Promise<string> {
  const { fs, path } = nodeModules() as NodeModules;
  const folder = path.dirname(modelPath);
  const file = await fs.realpath(path.join(folder, ...segmentsOf(location))).catch((cause: unknown) => {
    throw readFailure(`the external data file '${location}'`, cause);
  });
  // A model hub's cache links a model and its data to one other folder, which is then the model's too.
  const folders = [await fs.realpath(folder), path.dirname(await fs.realpath(modelPath))];
  if (!folders.some((each) => file.startsWith(path.join(each, path.sep)))) throw outsideError(location);
  return file;
}

export async function findExternalFile(
  location: string,
  model: FileFacts,
  given: Readonly<Record<string, Source>>,
): Promise<Source> {
  const segments = segmentsOf(location);
  const match = Object.entries(given).find(([name]) => segmentsOf(name).join('/') === segments.join('/'));
  if (match) return match[1];

  if (/^([/\\]|[a-z][a-z\d+.-]*:)/i.test(location) || segments.includes('..')) throw outsideError(location);
  if (typeof model.location === 'string') return findBesidePath(model.location, location);
  if (model.location?.pathname.startsWith('/')) {
    return new URL(segments.map(encodeURIComponent).join('/'), model.location);
  }
  throw new WeftError('read-failed', `the model keeps weights in '${location}': give that file in externalData`);
}

/** Enough for the blank lines that may come before a page's first tag. */
const START_LENGTH = 256;
const PAGE = /^<(!doctype html|!--.{4}|\?xml |(html|head|body|meta|title|script)[\s>])/is;

/** What a file is, if it is one that servers and checkouts put in place of a missing file. Any bytes could be weights. */
function findImpostor(start: string, contentType: FileFacts['contentType']): string | undefined {
  const text = start.replace(/^(\xef\xbb\xbf)?\s*/, '');
  if (PAGE.test(text) || (contentType?.startsWith('text/html') && /^<[a-z!][ -~]*>/i.test(text))) return 'a web page';
  return start.startsWith('version https://git-lfs') ? 'a Git LFS pointer' : undefined;
}

/** The same file, which fails as it is read if it is plainly not weights. */
export function asWeights(file: OpenFile, location: string): OpenFile {
  const { name, contentType } = file.facts;
  const check = (start: string) => {
    const impostor = findImpostor(start, contentType);
    if (impostor) throw new WeftError('read-failed', `${name} is ${impostor}, and not the weights of '${location}'`);
  };
  async function* read() {
    let start = '';
    for await (const chunk of file.content) {
      if (start.length < START_LENGTH)
        check((start += String.fromCharCode(...chunk.subarray(0, START_LENGTH - start.length))));
      yield chunk;
    }
  }
  return new OpenFile(file.facts, read());
}
