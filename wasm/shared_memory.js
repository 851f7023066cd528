// Emscripten library: lets one glue file serve both cores, since TextDecoder refuses a view of shared memory.
/* global addToLibrary */

addToLibrary({
  $UTF8Decoder: `typeof TextDecoder != 'undefined'
    ? { decoder: new TextDecoder(), decode(view) { return this.decoder.decode(view.slice()); } }
    : undefined`,
});
