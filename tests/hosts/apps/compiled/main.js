import { runFaceModel, show } from './face-case.js';
import { load } from './face/index.js';

show(await runFaceModel(load));
