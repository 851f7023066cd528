export async function decodePicture(file: Blob): Promise<ImageBitmap> {
  return createImageBitmap(file).catch(() => {
    throw new Error("the file isn't a picture that this browser can open.");
  });
}
