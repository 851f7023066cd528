#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "backends/cpu/scheduling/thread_pool.h"
#include "codegen/wasm/encoding.h"
#include "codegen/wasm/target.h"

namespace weft {

/// The host's WebAssembly engine.
class ModuleCompiler {
 public:
  virtual ~ModuleCompiler() = default;

  /// Instantiates a module on this program's own memory, and returns its `count` functions.
  virtual std::vector<KernelFunction> Compile(const codegen::Code& module, size_t count) = 0;
  /// Has the engine start to optimize a function of this many bytes now, and not once it has proved to be hot.
  virtual void Hasten(KernelFunction /*function*/, size_t /*bytes*/) {}
  virtual void Release(KernelFunction function) = 0;
};

/// "CpuAcc": SIMD kernels that are generated for each network when it is bound.
std::shared_ptr<const Backend> CreateCpuBackend(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler,
                                                std::shared_ptr<ThreadPool> threads = nullptr);

}  // namespace weft
