import path from 'node:path';
import type { Plugin } from 'vite';
import { pypiFiles } from '../../wasm/toolchain/packages.mjs';

const VERSION = '1.0.3';

export const MAGIKA_NOTICE = `magika ${VERSION} (Apache-2.0)\nSource: https://pypi.org/project/magika/${VERSION}`;

/** Offers `magika/model.onnx`. Google publishes that file on PyPI, and not on npm. */
export function magika(): Plugin {
  return {
    name: 'magika',
    config() {
      const folder = path.join(pypiFiles(`magika==${VERSION}`), 'magika/models/standard_v3_3');
      return { resolve: { alias: [{ find: 'magika', replacement: folder }] }, server: { fs: { allow: [folder] } } };
    },
  };
}
