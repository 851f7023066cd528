// GPUBufferUsage's flags, which Node has as a global only if its user has made it one.
export const MAP_READ = 1;
export const COPY_SRC = 4;
export const COPY_DST = 8;
export const STORAGE = 128;

/** WebGPU copies and binds whole words. */
export const inWords = (bytes: number) => 4 * Math.ceil(bytes / 4);
