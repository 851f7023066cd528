import { imageToTensor, maskToImageData } from 'weftnn/image';
import type { TimedModel } from './timed-model.js';

/** Opaque where there is a person. Stretch it over the photo. */
export async function findPeople(model: TimedModel, photo: ImageBitmap): Promise<ImageData> {
  const [mask] = await model.run(await imageToTensor(photo, model.inputs[0]!, { scale: 1 / 255 }));
  // Leaving out the unsure ends makes a crisper edge.
  return maskToImageData(mask!, { range: [0.3, 0.7] });
}
