#include "codegen/wasm/atomics.h"

namespace weft::codegen {
namespace {

enum class AtomicOp : uint8_t { Notify = 0, Load = 0x10, Store = 0x17, Add = 0x1e, CompareExchange = 0x48 };

Code AtomicAccess(AtomicOp op, const Int& address, std::initializer_list<const Int*> operands) {
  Code code;
  const uint32_t offset = address.AppendAsAddress(code);
  for (const Int* operand : operands) operand->AppendTo(code);
  Append(code, Op::AtomicPrefix, static_cast<uint32_t>(op));
  AppendUnsigned(code, /* the logarithm of the alignment */ 2);
  AppendUnsigned(code, offset);
  return code;
}

}  // namespace

Int AtomicLoad(const Int& address) { return Int(AtomicAccess(AtomicOp::Load, address, {})); }

Int AtomicAdd(const Int& address, const Int& step) { return Int(AtomicAccess(AtomicOp::Add, address, {&step})); }

Int CompareExchange(const Int& address, const Int& expected, const Int& replacement) {
  return Int(AtomicAccess(AtomicOp::CompareExchange, address, {&expected, &replacement}));
}

void AtomicStore(Function& f, const Int& address, const Int& value) {
  f.Do(AtomicAccess(AtomicOp::Store, address, {&value}));
}

void Notify(Function& f, const Int& address) {
  const Int one = 1;
  f.Let(Int(AtomicAccess(AtomicOp::Notify, address, {&one})));
}

}  // namespace weft::codegen
