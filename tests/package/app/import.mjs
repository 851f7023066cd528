import { load } from 'weftnn';
import { runFaceModel } from './face-case.js';

console.log(JSON.stringify(await runFaceModel(load, process.argv[2])));
