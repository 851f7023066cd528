#include "codegen/wasm/encoding.h"

namespace weft::codegen {

void AppendUnsigned(Code& code, uint32_t value) {
  for (; value >= 0x80; value >>= 7) code.push_back(static_cast<char>(value | 0x80));
  code.push_back(static_cast<char>(value));
}

void AppendSigned(Code& code, int32_t value) {
  for (; value < -0x40 || value >= 0x40; value >>= 7) code.push_back(static_cast<char>(value | 0x80));
  code.push_back(static_cast<char>(value & 0x7f));
}

void AppendSized(Code& code, const Code& contents) {
  AppendUnsigned(code, static_cast<uint32_t>(contents.size()));
  code += contents;
}

void Append(Code& code, Op op) { code.push_back(static_cast<char>(op)); }

void Append(Code& code, Op op, uint32_t immediate) {
  Append(code, op);
  AppendUnsigned(code, immediate);
}

void Append(Code& code, SimdOp op) { Append(code, Op::SimdPrefix, static_cast<uint32_t>(op)); }

}  // namespace weft::codegen
