import { defaultClientConditions, defineConfig } from 'vite';
import { faceMesh } from './plugins/face-mesh.ts';
import { licences } from './plugins/licences.ts';
import { localPackage } from './plugins/local-package.ts';
import { magika } from './plugins/magika.ts';

/** Some static hosts give `.mjs` a type that browsers won't run. */
const assetFileNames = ({ names }: { names: string[] }) =>
  `assets/[name]-[hash]${names[0]?.endsWith('.mjs') ? '.js' : '[extname]'}`;

const rolldownOptions = { output: { assetFileNames }, checks: { bundlerTimings: false } };

export default defineConfig({
  base: './',
  plugins: [localPackage(), faceMesh(), magika(), licences()],
  // onnxruntime-web then keeps its threads' script in a file of its own.
  resolve: { conditions: [...defaultClientConditions, 'onnxruntime-web-use-extern-wasm'] },
  build: { assetsInlineLimit: 0, reportCompressedSize: false, rolldownOptions },
  worker: { format: 'es', rolldownOptions },
  server: {
    fs: { allow: ['.', '../dist'] },
    // Cross-origin isolation gives the page precise timers and shared memory. `vite preview` inherits these.
    headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' },
  },
});
