import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { failure, runtime } from './support.mjs';

const bytes = (text) => Buffer.from(text, 'latin1');
const zipOf = (name) => `PK\x03\x04${'\0'.repeat(22)}${String.fromCharCode(name.length)}\0\0\0${name}`;

for (const [kind, file, ...expected] of [
  ['an .ort file', bytes('\x14\0\0\0ORTM\0\0\0\0\0\0'), '.ort', '.onnx'],
  ['a .task bundle', bytes(`\0\0${zipOf('hand_detector.tflite')}`), '.task', 'unzip'],
  ['a zip archive', bytes(zipOf('model.onnx')), 'zip archive', 'unzip'],
  ['a gzipped file', gzipSync('a model'), 'gzip', 'decompress'],
  ['a safetensors file', bytes('\x40\0\0\0\0\0\0\0{"weight":'), 'safetensors', 'ONNX export'],
  ['a safetensors file that starts like ONNX', bytes('\x08\x07\x01\0\0\0\0\0{"weight":'), 'safetensors'],
  ['a GGUF file', bytes('GGUF\x03\0\0\0\0\0\0\0\0'), 'GGUF', 'ONNX export'],
  ['a PyTorch checkpoint', bytes(zipOf('archive/data.pkl')), 'PyTorch', 'torch.onnx.export'],
  ['an old PyTorch checkpoint', bytes('\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19'), 'PyTorch'],
  ['a Git LFS pointer', bytes('version https://git-lfs.github.com/spec/v1\n'), 'Git LFS', 'git lfs pull'],
]) {
  test(`the error for ${kind} says what it is`, () =>
    assert.rejects(runtime.load(file), failure('invalid-model', ...expected)));
}
