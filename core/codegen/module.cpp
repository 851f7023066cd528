#include "codegen/module.h"

namespace weft::codegen {
namespace {

enum class Section : uint8_t { Types = 1, Imports = 2, Functions = 3, Exports = 7, Bodies = 10 };

void AppendSection(Code& module, Section section, uint32_t count, const Code& entries) {
  Code contents;
  AppendUnsigned(contents, count);
  module.push_back(static_cast<char>(section));
  AppendSized(module, contents + entries);
}

}  // namespace

Code AssembleModule(std::span<const Code> functionBodies) {
  constexpr char kFunctionType = 0x60;
  constexpr char kFunctionKind = 0;
  constexpr char kMemoryKind = 2;
  const auto count = static_cast<uint32_t>(functionBodies.size());

  Code memoryImport;
  AppendSized(memoryImport, "env");
  AppendSized(memoryImport, "memory");
  memoryImport += {kMemoryKind, /* no maximum */ 0, /* least pages */ 0};

  Code exports;
  Code bodies;
  for (uint32_t i = 0; i < count; ++i) {
    AppendSized(exports, std::to_string(i));
    exports.push_back(kFunctionKind);
    AppendUnsigned(exports, i);
    AppendSized(bodies, functionBodies[i]);
  }

  Code module = {0, 'a', 's', 'm', /* version */ 1, 0, 0, 0};
  AppendSection(module, Section::Types, 1, {kFunctionType, 1, static_cast<char>(ValueType::I32), 0});
  AppendSection(module, Section::Imports, 1, memoryImport);
  AppendSection(module, Section::Functions, count, Code(count, /* the one type */ 0));
  AppendSection(module, Section::Exports, count, exports);
  AppendSection(module, Section::Bodies, count, bodies);
  return module;
}

}  // namespace weft::codegen
