#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "backends/cpu/cpu_backend.h"
#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::cpu {

/// The kernels of one loaded network. Layers, and input shapes, that ask for the same kernel share it.
class KernelLibrary {
 public:
  KernelLibrary(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler);
  KernelLibrary(const KernelLibrary&) = delete;
  KernelLibrary& operator=(const KernelLibrary&) = delete;
  ~KernelLibrary();

  const codegen::Target& GetTarget() const { return target_; }

  template <class Spec>
  const Kernel& Find(const Spec& spec, const codegen::Program& program) {
    static_assert(std::has_unique_object_representations_v<Spec>, "A spec is compared by its bytes.");
    return Find(&spec, sizeof spec, program,
                [](codegen::Function& f, const void* erased, const codegen::Program& code) {
                  Emit(f, *static_cast<const Spec*>(erased), code);
                });
  }

  /// Compiles, as one module, all that was asked for since the last time.
  void CompilePending();

  /// Drops every kernel, and returns true, if far more have piled up than one run needs. Call it before each run.
  bool Trim();

 private:
  using Emitter = void (*)(codegen::Function&, const void* spec, const codegen::Program&);

  void ReleaseKernels();
  const Kernel& Find(const void* spec, size_t specBytes, const codegen::Program& program, Emitter emit);

  codegen::Target target_;
  std::shared_ptr<ModuleCompiler> compiler_;
  codegen::ConstantPool constants_;
  std::unordered_map<std::string, Kernel> kernels_;
  /// Kept for its memory, since binding looks up hundreds.
  std::string lastKey_;
  /// The most kernels that one run has added.
  size_t mostAdded_ = 0;
  size_t countBeforeRun_ = 0;
  std::vector<Kernel*> pending_;
  std::vector<codegen::Code> pendingBodies_;
};

}  // namespace weft::cpu
