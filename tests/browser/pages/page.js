// Runs the model here or in a worker, and writes the outcome into the page. Scripts that a test injects would be
// exempt from the page's Content Security Policy.
import { runHere, settings } from './run-here.js';

function runInWorker() {
  return new Promise((resolve) => {
    const worker = new Worker(`worker.js${location.search}`, { type: 'module' });
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => resolve({ error: { message } });
  });
}

const output = document.createElement('output');
output.textContent = JSON.stringify(await (settings.host === 'worker' ? runInWorker() : runHere()));
document.body.append(output);
