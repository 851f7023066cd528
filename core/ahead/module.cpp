#include "ahead/module.h"

#include <algorithm>

#include "base/check.h"
#include "codegen/wasm/module.h"

namespace weft::ahead {
namespace {

using codegen::AppendSection;
using codegen::AppendSized;
using codegen::AppendUnsigned;
using codegen::Op;
using codegen::Section;

constexpr char kNoMaximum = 0;

uint32_t TakeUnsigned(std::string_view& code) {
  uint32_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(code.front());
    code.remove_prefix(1);
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return value;
  }
}

std::string_view TakeSized(std::string_view& code) {
  const uint32_t size = TakeUnsigned(code);
  return std::exchange(code, code.substr(size)).substr(0, size);
}

/// The start of a segment of the one memory or table.
Code SegmentAt(int32_t offset) {
  Code code(1, /* active */ 0);
  Append(code, Op::Const);
  codegen::AppendSigned(code, offset);
  Append(code, Op::End);
  return code;
}

void AppendData(Code& module, const Image& image) {
  // A segment's start takes about as many bytes.
  constexpr size_t kMostZeros = 32;
  std::vector<std::pair<size_t, Code>> joined;
  for (const auto& [address, bytes] : image.Segments()) {
    const auto start = static_cast<size_t>(address);
    if (joined.empty() || joined.back().first + joined.back().second.size() + kMostZeros < start)
      joined.emplace_back(start, Code());
    joined.back().second.resize(start - joined.back().first);
    joined.back().second += bytes;
  }
  Code segments;
  for (const auto& [start, bytes] : joined) AppendSized(segments += SegmentAt(static_cast<int32_t>(start)), bytes);
  AppendSection(module, Section::Data, static_cast<uint32_t>(joined.size()), segments);
}

}  // namespace

// A kernel's "function" is one more than its slot, so that none is null.
std::vector<KernelFunction> ModuleWriter::Compile(const Code& module, size_t count) {
  std::vector<KernelFunction> functions;
  for (auto rest = std::string_view(module).substr(codegen::StartModule().size()); !rest.empty();) {
    const auto id = static_cast<Section>(TakeUnsigned(rest));
    std::string_view contents = TakeSized(rest);
    if (id != Section::Bodies) continue;
    for (uint32_t left = TakeUnsigned(contents); left > 0; --left) {
      const uintptr_t slot = Add(Code(TakeSized(contents)));
      functions.push_back(reinterpret_cast<KernelFunction>(slot + 1));  // NOLINT(performance-no-int-to-ptr)
    }
  }
  if (functions.size() != count) Fail(ErrorCode::Internal, "a module of kernels has other functions too");
  return functions;
}

uint32_t ModuleWriter::SlotOf(const Kernel& kernel) {
  if (kernel.function == nullptr) Fail(ErrorCode::Internal, "a kernel was not compiled at binding");
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(kernel.function) - 1);
}

void ModuleWriter::Hasten(KernelFunction function, size_t bytes) {
  // As in wasm/module_compiler.cpp.
  constexpr size_t kBytesToRun = 6'000'000;
  hastened_[SlotOf({function})] = static_cast<int32_t>((kBytesToRun / bytes) + 1);
}

void ModuleWriter::EmitWarming(codegen::Function& f) const {
  for (const auto& [slot, calls] : hastened_) f.Repeat(calls, [&] { f.Call(static_cast<int32_t>(slot), 0); });
  const codegen::IntVariable slot = f.Let(0);
  f.Repeat(static_cast<int32_t>(bodies_.size()), [&] {
    f.Call(slot, 0);
    slot.Advance(1);
  });
}

uint32_t ModuleWriter::Add(const Code& body) {
  const auto slot = static_cast<uint32_t>(std::ranges::find(bodies_, body) - bodies_.begin());
  if (slot == bodies_.size()) bodies_.push_back(body);
  return slot;
}

void ModuleWriter::Export(const Code& name, const Code& body) { exports_.emplace_back(name, Add(body)); }

Code ModuleWriter::Assemble(const Image& image) const {
  constexpr char kFunctionReference = 0x70;
  constexpr char kFunctionKind = 0;
  constexpr char kMemoryKind = 2;
  constexpr int64_t kPageBytes = 1 << 16;
  const auto count = static_cast<uint32_t>(bodies_.size());

  Code table = {kFunctionReference, kNoMaximum};
  AppendUnsigned(table, count);
  // A kernel may read a little past the last tensor.
  Code memory(1, kNoMaximum);
  AppendUnsigned(memory, static_cast<uint32_t>(DivideRoundingUp(image.Size(), kPageBytes) + 1));
  Code exports;
  AppendSized(exports, "memory");
  exports += {kMemoryKind, 0};
  for (const auto& [name, slot] : exports_) {
    AppendSized(exports, name);
    AppendUnsigned(exports += kFunctionKind, slot);
  }
  Code slots = SegmentAt(0);
  AppendUnsigned(slots, count);
  Code bodies;
  for (uint32_t slot = 0; slot < count; ++slot) {
    AppendUnsigned(slots, slot);
    AppendSized(bodies, bodies_[slot]);
  }

  Code module = codegen::StartModule();
  AppendSection(module, Section::Functions, count, Code(count, /* the one type */ 0));
  AppendSection(module, Section::Tables, 1, table);
  AppendSection(module, Section::Memories, 1, memory);
  AppendSection(module, Section::Exports, static_cast<uint32_t>(exports_.size() + 1), exports);
  AppendSection(module, Section::Elements, 1, slots);
  AppendSection(module, Section::Bodies, count, bodies);
  AppendData(module, image);
  return module;
}

// Where other sections count their entries, this one has the length of its name.
void AppendCustomSection(Code& module, const Code& name, const Code& contents) {
  AppendSection(module, Section::Custom, static_cast<uint32_t>(name.size()), name + contents);
}

}  // namespace weft::ahead
