// The API of onnxruntime-web, on weftnn's.
import { env } from './env.js';
import { InferenceSession } from './session.js';
import { Tensor } from './tensor.js';

export type { Env } from './env.js';
export type { ExternalDataFileType } from './options.js';
export type { OnnxValue, TypedTensor } from './tensor.js';
export { InferenceSession, Tensor, env };
export default { InferenceSession, Tensor, env };
