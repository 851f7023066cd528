import { runFaceModel } from './face-case.js';
import { load } from './face/workerd.js';

export default {
  async test() {
    console.log(JSON.stringify(await runFaceModel(load)));
  },
};
