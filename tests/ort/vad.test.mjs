// Unmodified vad-web with the alias, on a conversation whose speakers' turns its makers marked.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { pypiFiles } from '../../wasm/toolchain/packages.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { modules, serveApp } from './site.mjs';

const speech = path.join(pypiFiles('pyannote.audio==3.3.2'), 'pyannote/audio/sample');
const turns = readFileSync(path.join(speech, 'sample.rttm'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => {
    const [start, length] = line.split(' ').slice(3, 5).map(Number);
    return { start, end: start + length };
  });

const browser = await launchChromium(['--autoplay-policy=no-user-gesture-required']);
after(() => browser.close());
const url = await serveApp('vad', 'weftnn', { speech, vad: path.join(modules, '@ricky0123/vad-web/dist') });
const { page } = await openPage(browser, url);
await page.evaluate(async () => {
  const bytes = await (await fetch('/speech/sample.wav')).arrayBuffer();
  globalThis.audio = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(bytes);
});

test('NonRealTimeVAD finds the speech in a recording', async (t) => {
  const found = await page.evaluate(async () => {
    const detector = await globalThis.vad.NonRealTimeVAD.new({ modelURL: '/vad/silero_vad_legacy.onnx' });
    const spans = await Array.fromAsync(detector.run(globalThis.audio.getChannelData(0), 16000));
    return spans.map(({ start, end }) => ({ start: start / 1000, end: end / 1000 }));
  });
  t.diagnostic(JSON.stringify(found));
  const moments = Array.from({ length: 300 }, (_, i) => i / 10);
  const covers = (spans, time) => spans.some(({ start, end }) => start <= time && time < end);
  const agreed = moments.filter((time) => covers(found, time) === covers(turns, time));
  assert.ok(agreed.length > 0.93 * moments.length, `${agreed.length} of ${moments.length}`);
  assert.ok(Math.abs(found[0].start - turns[0].start) < 0.3);
});

test('MicVAD hears speech start and end in a stream, with each of its models', { timeout: 120_000 }, async () => {
  const outcomes = await page.evaluate(() => {
    const listen = async (model) => {
      const audioContext = new AudioContext();
      const microphone = audioContext.createMediaStreamDestination();
      const { promise, resolve } = Promise.withResolvers();
      const detector = await globalThis.vad.MicVAD.new({
        model,
        audioContext,
        baseAssetPath: '/vad/',
        getStream: async () => microphone.stream,
        redemptionMs: 400,
        onSpeechEnd: (samples) => resolve(samples.length / 16000),
      });
      const source = new AudioBufferSourceNode(audioContext, { buffer: globalThis.audio });
      source.connect(microphone);
      source.start(0, 10.6, 2);
      const seconds = await promise;
      await detector.destroy();
      return seconds;
    };
    return Promise.all(['legacy', 'v5', 'v6'].map(listen));
  });
  for (const seconds of outcomes) assert.ok(seconds > 1 && seconds < 4, `${outcomes}`);
});
