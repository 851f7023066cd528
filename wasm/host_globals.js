// Emscripten library: what the glue takes from its host. One glue file serves both cores, though TextDecoder refuses a
// view of shared memory, and an AudioWorklet has neither TextDecoder nor performance.
/* global addToLibrary */

addToLibrary({
  $decodeWithoutDecoder: (bytes) => {
    const escaped = Array.from(bytes, (byte) => '%' + byte.toString(16).padStart(2, '0')).join('');
    try {
      return decodeURIComponent(escaped);
    } catch {
      return unescape(escaped); // It is not UTF-8.
    }
  },

  $UTF8Decoder__deps: ['$decodeWithoutDecoder'],
  $UTF8Decoder: `typeof TextDecoder != 'undefined'
    ? { decoder: new TextDecoder(), decode(view) { return this.decoder.decode(view.slice()); } }
    : { decode: decodeWithoutDecoder }`,

  // Embind links this in, and no binding has a wide string.
  $UTF16Decoder: 'undefined',

  emscripten_get_now: () => (globalThis.performance ?? Date).now(),
});
