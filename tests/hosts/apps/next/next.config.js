import path from 'node:path';

// Threads need these headers, and the tests keep Next.js two folders up. Nothing here is about the package.
const isolation = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

export default {
  outputFileTracingRoot: path.resolve('../..'),
  experimental: { agentUpgrade: false }, // Or it would look for new versions.
  headers: () => [{ source: '/:all*', headers: Object.entries(isolation).map(([key, value]) => ({ key, value })) }],
};
