import { DownloadError, isDownloadError, messageOf } from './errors.js';
import { formatBytes } from './format.js';
import type { Report } from './task.js';

const RETRY_DELAYS_MS = [200, 800];

/** Rides out a short break in the network. */
export async function withRetries<T>(fetchIt: () => Promise<T>): Promise<T> {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await fetchIt();
    } catch (error) {
      if (!isDownloadError(error)) throw error;
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }
  return fetchIt();
}

/** `total` is NaN if the server doesn't tell it. */
async function fetchFile(url: string, onProgress: (loaded: number, total: number) => void): Promise<Blob> {
  const response = await fetch(url);
  const { headers } = response;
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // Many servers answer with their index page for a file that they lack.
  if (headers.get('Content-Type')?.startsWith('text/html')) throw new Error('the server answered with a web page');
  // A compressed response's length is not that of the bytes that arrive.
  const total = (!headers.has('Content-Encoding') && Number(headers.get('Content-Length'))) || NaN;
  const reader = response.body!.getReader();
  const chunks = [];
  let loaded = 0;
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    chunks.push(read.value);
    onProgress((loaded += read.value.length), total);
  }
  return new Blob(chunks);
}

/** Fetches some of the site's own files side by side, with one figure of progress for all. */
export function download(what: string, urls: readonly string[], report?: Report): Promise<Blob[]> {
  report?.({ label: `Downloading ${what}` });
  const counts = urls.map(() => ({ loaded: 0, total: NaN }));
  const sumOf = (field: 'loaded' | 'total') => counts.reduce((sum, count) => sum + count[field], 0);
  function reportAll() {
    const [loaded, total] = [sumOf('loaded'), sumOf('total')];
    const label = `Downloading ${what}, ${formatBytes(loaded)}`;
    report?.(total ? { label: `${label} of ${formatBytes(total)}`, share: loaded / total } : { label });
  }
  const fetchOne = (url: string, i: number) =>
    fetchFile(url, (loaded, total) => {
      counts[i] = { loaded, total };
      reportAll();
    }).catch((error) => {
      throw new DownloadError(`the download of ${url.split('/').at(-1)} failed (${messageOf(error)}).`);
    });
  return Promise.all(urls.map((url, i) => withRetries(() => fetchOne(url, i))));
}

export function saveFile(name: string, bytes: BlobPart): void {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  // The browser may ask where to save before it reads the bytes.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
