import { load } from 'weftnn';
import { runEveryWay, show } from './face-case.js';

runEveryWay(load, 'face.tflite').then(show);
