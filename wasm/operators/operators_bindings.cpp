// What operators.wasm exports. web/src/engine/rare-operators.ts declares the other side.
#include "formats/rare_readers.h"
#include "side_module.h"

namespace weft::js {

WEFT_EXPORT(install) void WeftOperatorsInstall() { rareReaders = &kRareReaders; }

}  // namespace weft::js
