#include "module_compiler.h"

#include <cmath>

#include "codegen/function.h"
#include "codegen/module.h"

namespace weft {

// In module_compiler.js.
extern "C" {
bool WeftCanCompile(const char* module, size_t size);
bool WeftInstantiate(const char* module, size_t size, KernelFunction* functions, size_t count);
void WeftReleaseFunction(KernelFunction function);
}

namespace {

class HostCompiler final : public ModuleCompiler {
 public:
  std::vector<KernelFunction> Compile(const codegen::Code& module, size_t count) override {
    std::vector<KernelFunction> functions(count);
    if (!WeftInstantiate(module.data(), module.size(), functions.data(), count)) {
      Fail(ErrorCode::OutOfMemory, "the host had no room for ", module.size(), " bytes of generated code");
    }
    return functions;
  }
  void Release(KernelFunction function) override { WeftReleaseFunction(function); }
};

bool CanCompileFor(const codegen::Target& target) {
  codegen::ConstantPool constants;
  codegen::Function function(target, constants);
  function.Let(function.MulAdd(codegen::Zero(), codegen::Zero(), codegen::Zero()));
  const codegen::Code module = codegen::AssembleModule(std::vector{function.Finish()}, target);
  return WeftCanCompile(module.data(), module.size());
}

/// x86 gives a fresh NaN a minus sign, and Arm doesn't.
bool IsX86() {
  const volatile float zero = 0;
  return std::signbit(zero / zero);  // NOLINT(misc-redundant-expression)
}

/// Arm has 32 vector registers and x86 has 16, of which the engine keeps one. A separate multiply takes one more.
int CountAccumulators(bool hasRelaxedSimd) {
  if (!IsX86()) return 16;
  return hasRelaxedSimd ? 12 : 10;
}

}  // namespace

std::shared_ptr<ModuleCompiler> CreateModuleCompiler() { return std::make_shared<HostCompiler>(); }

std::shared_ptr<const Backend> CreateAcceleratedBackend(const HostOptions& options) {
  const bool hasRelaxedSimd = options.allowRelaxedSimd && CanCompileFor({.hasRelaxedSimd = true});
  const codegen::Target target{hasRelaxedSimd, CountAccumulators(hasRelaxedSimd), options.hasSharedMemory};
  if (!hasRelaxedSimd && !CanCompileFor(target)) return nullptr;
  return CreateAcceleratedBackend(target, CreateModuleCompiler(), options.threads);
}

}  // namespace weft
