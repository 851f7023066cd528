export { type Detection, type DetectionOptions, decodeDetections } from './detections.js';
export type { Layout } from './layout.js';
export { type MaskOptions, drawMask, maskToImageData } from './mask.js';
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
