#include "codegen/wasm/module.h"

namespace weft::codegen {
namespace {

Code Import(const Code& name, const Code& description) {
  Code entry;
  AppendSized(entry, "env");
  AppendSized(entry, name);
  return entry + description;
}

Code MemoryImport(const Target& target) {
  constexpr char kMemoryKind = 2;
  constexpr uint32_t kMostPages = 65536;
  if (!target.hasSharedMemory) return Import("memory", {kMemoryKind, /* no maximum */ 0, /* least pages */ 0});
  Code entry = Import("memory", {kMemoryKind, /* shared, with a maximum */ 3, /* least pages */ 0});
  AppendUnsigned(entry, kMostPages);
  return entry;
}

Code TableImport() {
  constexpr char kTableKind = 1;
  constexpr char kFunctionReference = 0x70;
  return Import("table", {kTableKind, kFunctionReference, /* no maximum */ 0, /* least slots */ 0});
}

}  // namespace

void AppendSection(Code& module, Section section, uint32_t count, const Code& entries) {
  Code contents;
  AppendUnsigned(contents, count);
  module.push_back(static_cast<char>(section));
  AppendSized(module, contents + entries);
}

Code StartModule() {
  constexpr char kFunctionType = 0x60;
  Code module = {0, 'a', 's', 'm', /* version */ 1, 0, 0, 0};
  AppendSection(module, Section::Types, 1, {kFunctionType, 1, static_cast<char>(ValueType::I32), 0});
  return module;
}

Code AssembleModule(std::span<const Code> functionBodies, const Target& target, bool importsTable) {
  constexpr char kFunctionKind = 0;
  const auto count = static_cast<uint32_t>(functionBodies.size());

  Code exports;
  Code bodies;
  for (uint32_t i = 0; i < count; ++i) {
    AppendSized(exports, std::to_string(i));
    exports.push_back(kFunctionKind);
    AppendUnsigned(exports, i);
    AppendSized(bodies, functionBodies[i]);
  }

  Code module = StartModule();
  AppendSection(module, Section::Imports, importsTable ? 2 : 1,
                MemoryImport(target) + (importsTable ? TableImport() : Code()));
  AppendSection(module, Section::Functions, count, Code(count, /* the one type */ 0));
  AppendSection(module, Section::Exports, count, exports);
  AppendSection(module, Section::Bodies, count, bodies);
  return module;
}

}  // namespace weft::codegen
