// Finds the files that hold an ONNX model's weights. The model chooses their names, so they are not trusted.
import { WeftError } from '../base/errors.js';
import { type NodeModules, nodeModules } from '../base/node.js';
import { type OpenFile, type Source, readFailure } from './source.js';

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
  model: OpenFile,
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
