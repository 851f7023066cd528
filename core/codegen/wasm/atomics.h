// Atomic operations on aligned 32-bit words. Those that return the old value change memory each time that they are
// evaluated, so each belongs in one Let.
#pragma once

#include "codegen/wasm/function.h"

namespace weft::codegen {

Int AtomicLoad(const Int& address);
Int AtomicAdd(const Int& address, const Int& step);
Int CompareExchange(const Int& address, const Int& expected, const Int& replacement);

void AtomicStore(Function& f, const Int& address, const Int& value);
/// Wakes one thread that waits on the word.
void Notify(Function& f, const Int& address);

}  // namespace weft::codegen
