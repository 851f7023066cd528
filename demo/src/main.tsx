// Shows the part that the address names. Each part's code is fetched when it is first opened.
import { type ComponentType, render } from 'preact';
import { DownloadError } from './shared/errors.js';
import { Status } from './shared/Status.js';
import { Task } from './shared/task.js';

const PARTS = new Map<string, () => Promise<ComponentType>>([
  ['#try', async () => (await import('./try/Try.js')).Try],
  ['#inspect', async () => (await import('./inspect/Inspect.js')).Inspect],
  ['#build', async () => (await import('./builder/Builder.js')).Builder],
  ['#race', async () => (await import('./race/Race.js')).Race],
]);

const main = document.querySelector('main')!;
const loading = new Task();

function showPart(): void {
  const hash = PARTS.has(location.hash) ? location.hash : '#try';
  for (const link of document.querySelectorAll<HTMLAnchorElement>('header nav a')) {
    link.ariaCurrent = link.hash === hash ? 'page' : null;
    if (link.hash === hash) document.title = `${link.text} · weftnn`;
  }
  render(<Status task={loading} />, main);
  let hasFailed = false;
  loading.start('Loading', "Can't load this part", async ({ signal }) => {
    // A browser remembers that an import failed, until the page is loaded again.
    if (hasFailed) return location.reload();
    const Part = await PARTS.get(hash)!().catch(() => {
      hasFailed = true;
      throw new DownloadError('the download of its code failed.');
    });
    signal.throwIfAborted();
    render(<Part />, main);
  });
}

main.replaceChildren();
addEventListener('hashchange', showPart);
showPart();
