#pragma once

#include "ahead/image.h"
#include "backends/cpu/cpu_backend.h"
#include "codegen/wasm/function.h"

namespace weft::ahead {

/// Stands in for the host's engine: it keeps the kernels that it is given, and makes a module of them in the end.
class ModuleWriter final : public ModuleCompiler {
 public:
  std::vector<KernelFunction> Compile(const Code& module, size_t count) override;
  void Hasten(KernelFunction function, size_t bytes) override;
  void Release(KernelFunction /*function*/) override {}

  /// The place in the module's table of a kernel that was compiled here.
  static uint32_t SlotOf(const Kernel& kernel);

  /// Has the engine compile every kernel and start to optimize the heavy ones, as the host's own compiler does.
  void EmitWarming(codegen::Function& f) const;

  /// Adds a function for the script to call.
  void Export(const Code& name, const Code& body);
  /// It imports nothing, and exports its memory as "memory".
  Code Assemble(const Image& image) const;

 private:
  uint32_t Add(const Code& body);

  std::vector<Code> bodies_;
  /// By slot, how many empty calls it takes for a kernel to be optimized.
  std::map<uint32_t, int32_t> hastened_;
  std::vector<std::pair<Code, uint32_t>> exports_;
};

void AppendCustomSection(Code& module, const Code& name, const Code& contents);

}  // namespace weft::ahead
