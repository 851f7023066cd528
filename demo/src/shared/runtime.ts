import { type Runtime, type RuntimeOptions, type WeftError, createRuntime } from 'weftnn';
import { withRetries } from './download.js';
import { DownloadError } from './errors.js';

/** weftnn fetches its own core, and that can fail like any other download. */
export function startRuntime(options?: RuntimeOptions): Promise<Runtime> {
  return withRetries(() =>
    createRuntime(options).catch((error: WeftError) => {
      throw error.code === 'read-failed' ? new DownloadError(error.message) : error;
    }),
  );
}
