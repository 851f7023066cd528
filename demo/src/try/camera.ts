const REFUSALS = new Map([
  ['NotAllowedError', "permission was refused. Allow it in the browser's settings for this site, or use a photo."],
  ['NotFoundError', 'this device has none.'],
  ['NotReadableError', 'another program may be using it.'],
]);

function turnOff(camera: MediaStream): void {
  for (const track of camera.getTracks()) track.stop();
}

/** The signal turns it off. */
export async function openCamera(signal: AbortSignal): Promise<MediaStream> {
  if (!isSecureContext) throw new Error('browsers offer it only to pages that are served over HTTPS.');
  const camera = await navigator.mediaDevices.getUserMedia({ video: { facingMode: 'user' } }).catch((error: Error) => {
    throw new Error(REFUSALS.get(error.name) ?? error.message);
  });
  signal.addEventListener('abort', () => turnOff(camera));
  if (signal.aborted) turnOff(camera);
  signal.throwIfAborted();
  return camera;
}

/** Rejects when the camera is unplugged, or the permission is taken back. */
export function lossOf(camera: MediaStream): Promise<never> {
  return new Promise((_, reject) => {
    camera.getVideoTracks()[0]!.onended = () => reject(new Error('it was unplugged or turned off.'));
  });
}

/** Skips the frames that come while its reader is busy. */
export async function* framesOf(camera: MediaStream, signal: AbortSignal): AsyncGenerator<ImageBitmap> {
  const video = Object.assign(document.createElement('video'), { srcObject: camera, muted: true, playsInline: true });
  signal.addEventListener('abort', () => video.pause());
  await video.play();
  while (camera.active && !signal.aborted) {
    const hasNewFrame = new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    yield await createImageBitmap(video);
    await hasNewFrame;
  }
}
