import { formatBytes } from './format.js';
import type { Report } from './task.js';

/** Fetches some of the site's own files side by side, with one figure of progress for all. */
export async function download(what: string, urls: readonly string[], report: Report): Promise<Blob[]> {
  report({ label: `Downloading ${what}` });
  const responses = await Promise.all(urls.map((url) => fetch(url)));
  const failed = responses.find(({ ok }) => !ok);
  if (failed) throw new Error(`the server answered ${failed.status} for ${failed.url}`);
  // Many servers answer with their index page for a file that they lack.
  const page = responses.find(({ headers }) => headers.get('Content-Type')?.startsWith('text/html'));
  if (page) throw new Error(`the server answered with a web page for ${page.url}`);

  // A compressed response's length is not that of the bytes that arrive.
  const lengthOf = ({ headers }: Response) =>
    (!headers.has('Content-Encoding') && Number(headers.get('Content-Length'))) || NaN;
  const total = responses.reduce((sum, response) => sum + lengthOf(response), 0);
  let loaded = 0;
  const count: TransformerTransformCallback<Uint8Array, Uint8Array> = (chunk, stream) => {
    loaded += chunk.length;
    const label = `Downloading ${what}, ${formatBytes(loaded)}`;
    report(total ? { label: `${label} of ${formatBytes(total)}`, share: loaded / total } : { label });
    stream.enqueue(chunk);
  };
  return Promise.all(
    responses.map(({ body }) => new Response(body!.pipeThrough(new TransformStream({ transform: count }))).blob()),
  );
}

export function saveFile(name: string, bytes: BlobPart): void {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  // The browser may ask where to save before it reads the bytes.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
