import { runHere } from './run-here.js';

postMessage(await runHere());
