export type { Layout } from './layout.js';
export { type MaskOptions, maskToImageData } from './mask.js';
export { type Box, type Fit, type Picture, type Placement, type Point, mapToImage } from './placement.js';
export { type ImageOptions, type ImageTensor, imageToTensor } from './to-tensor.js';
