export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** A file of the site didn't arrive, so trying again may help. */
export class DownloadError extends Error {
  override name = 'DownloadError';
}

/** By its name, since an error loses its class on the way out of a worker. */
export const isDownloadError = (error: unknown) => error instanceof Error && error.name === 'DownloadError';
