#include "module_compiler.h"

#include <array>
#include <cmath>

#include "codegen/wasm/function.h"
#include "codegen/wasm/module.h"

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
    // WebKit compiles a function at its first call, which waits in one queue with the optimizing of those that have
    // run. So each is called now, with nothing to do, before any has become hot.
    for (const KernelFunction function : functions) function(nullptr);
    return functions;
  }
  // V8 counts each call as if all the function's code had run, which is over twice its size here, and optimizes it
  // after 13 million bytes.
  void Hasten(KernelFunction function, size_t bytes) override {
    constexpr size_t kBytesToRun = 6'000'000;
    for (size_t done = 0; done < kBytesToRun; done += bytes) function(nullptr);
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

/// V8 did until about when it got 64-bit tables, and so does in Node 20 and 22. Code that allows for it is twice as
/// fast there, and at most 5% slower where it doesn't.
bool MayHoistLoads() {
  constexpr std::array<char, 14> kTable64 = {0, 'a', 's', 'm', 1, 0, 0, 0, /* tables */ 4, 4, 1, 0x70, /* 64 bits */ 4,
                                             0};
  return !WeftCanCompile(kTable64.data(), kTable64.size());
}

}  // namespace

std::shared_ptr<ModuleCompiler> CreateModuleCompiler() { return std::make_shared<HostCompiler>(); }

// Hosts differ in the sign that they give a top bit, and in whether they saturate pairs at 16 bits. Each must keep to
// its choice, so one sum of the largest products that kernels ask for tells.
std::optional<DataType> FindDotBytes(bool hasSharedMemory) {
  struct Arguments {
    std::array<int8_t, 2> weights = {INT8_MIN, INT8_MIN + 1};
    std::array<uint8_t, 2> bytes = {0x80, 0x80};
    int32_t sum = 0;
  };
  const codegen::Target target{.hasRelaxedSimd = true, .hasSharedMemory = hasSharedMemory, .dotBytes = DataType::Int8};
  codegen::ConstantPool constants;
  codegen::Function f(target, constants);
  const auto read = [&](auto member) { return LoadSplat(codegen::Function::AddressOfArgument(member), 2); };
  const codegen::Vec sum =
      f.AddDotsOfBytes(read(&Arguments::weights), read(&Arguments::bytes), DataType::Int8, codegen::Zero());
  f.Store(codegen::Function::AddressOfArgument(&Arguments::sum), sum, 1);

  HostCompiler compiler;
  const KernelFunction probe = compiler.Compile(codegen::AssembleModule(std::vector{f.Finish()}, target), 1).front();
  Arguments signedLargest;
  Arguments unsignedLargest{.bytes = {UINT8_MAX, UINT8_MAX}};
  probe(&signedLargest);
  probe(&unsignedLargest);
  compiler.Release(probe);
  constexpr int32_t kSumOfWeights = (4 * INT8_MIN) + 2;
  if (signedLargest.sum == kSumOfWeights * INT8_MIN) return DataType::Int8;
  if (unsignedLargest.sum == kSumOfWeights * UINT8_MAX) return DataType::Uint8;
  return {};
}

std::shared_ptr<const Backend> CreateCpuBackend(const HostOptions& options) {
  const bool hasRelaxedSimd = options.allowRelaxedSimd && CanCompileFor({.hasRelaxedSimd = true});
  const bool hoistsLoads = MayHoistLoads();
  const codegen::Target target{hasRelaxedSimd, codegen::CountAccumulators(IsX86(), hasRelaxedSimd, hoistsLoads),
                               options.hasSharedMemory, hoistsLoads,
                               hasRelaxedSimd ? FindDotBytes(options.hasSharedMemory) : std::nullopt};
  if (!hasRelaxedSimd && !CanCompileFor(target)) return nullptr;
  return CreateCpuBackend(target, CreateModuleCompiler(), options.threads);
}

}  // namespace weft
