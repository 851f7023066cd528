#pragma once

#include <memory>

#include "backends/cpu/cpu_backend.h"

namespace weft {

struct HostOptions {
  /// Without it, results are the same on every host, and products are slower.
  bool allowRelaxedSimd = true;
  bool hasSharedMemory = false;
  std::shared_ptr<ThreadPool> threads;
};

std::shared_ptr<ModuleCompiler> CreateModuleCompiler();

/// Target::dotBytes, for a host with relaxed SIMD.
std::optional<DataType> FindDotBytes(bool hasSharedMemory);

/// CpuAcc for this host, or null where the host forbids compiling WebAssembly at run time.
std::shared_ptr<const Backend> CreateCpuBackend(const HostOptions& options);

}  // namespace weft
