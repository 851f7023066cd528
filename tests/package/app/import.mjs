import { load } from 'weftnn';
import { runEveryWay } from './face-case.js';

globalThis.kept = [await load(process.argv[2]), await load(process.argv[2], { worker: true })];
console.log(JSON.stringify(await runEveryWay(load, process.argv[2])));
