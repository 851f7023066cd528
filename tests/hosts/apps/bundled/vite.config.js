// The app has two pages, and threads need these headers. Nothing here is about the package.
export default {
  build: { rollupOptions: { input: ['index.html', 'audio.html'] } },
  server: { headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' } },
};
