export { type Detection, type DetectionOptions, decodeDetections } from './detections.js';
export { drawGpuMask } from './gpu/mask.js';
export { type GpuImageOptions, type GpuImageTensor, imageToGpuTensor } from './gpu/to-tensor.js';
export type { Layout } from './layout.js';
export type { MaskOptions } from './mask-plan.js';
export { drawMask, maskToImageData } from './mask.js';
export {
  type Box,
  type Fit,
  type MapOptions,
  type Picture,
  type Placement,
  type Point,
  type Region,
  mapToImage,
} from './placement.js';
export { type ImageOptions, type ImageTensor, imageToTensor } from './to-tensor.js';
