import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';

export default defineConfig({
  base: './',
  resolve: { alias: { weftnn: fileURLToPath(new URL('../dist/index.js', import.meta.url)) } },
  server: {
    fs: { allow: ['.', '../dist'] },
    // Cross-origin isolation gives the page precise timers and shared memory. `vite preview` inherits these.
    headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' },
  },
});
