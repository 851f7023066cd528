#include "backends/cpu/scheduling/kernel_library.h"

#include "codegen/wasm/module.h"

namespace weft::cpu {

KernelLibrary::KernelLibrary(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler)
    : target_(target), compiler_(std::move(compiler)) {}

KernelLibrary::~KernelLibrary() { ReleaseKernels(); }

void KernelLibrary::ReleaseKernels() {
  for (const auto& [key, kernel] : kernels_) {
    if (kernel.function != nullptr) compiler_->Release(kernel.function);
  }
}

const Kernel& KernelLibrary::Find(const void* spec, size_t specBytes, const codegen::Program& program, Emitter emit) {
  std::string& key = lastKey_;
  key.assign(reinterpret_cast<const char*>(&emit), sizeof emit);
  key.append(static_cast<const char*>(spec), specBytes);
  key.append(reinterpret_cast<const char*>(program.instructions.data()), std::span(program.instructions).size_bytes());
  key.push_back(static_cast<char>(program.resultType));
  if (const auto known = kernels_.find(key); known != kernels_.end()) return known->second;

  codegen::Function function(target_, constants_);
  emit(function, spec, program);
  // Whatever can run out of memory comes first, so that no kernel is ever listed without its code.
  codegen::Code body = function.Finish();
  pending_.reserve(pending_.size() + 1);
  pendingBodies_.reserve(pendingBodies_.size() + 1);
  Kernel& kernel = kernels_[key];
  pending_.push_back(&kernel);
  pendingBodies_.push_back(std::move(body));
  return kernel;
}

void KernelLibrary::CompilePending() {
  if (pending_.empty()) return;
  const std::vector<KernelFunction> functions =
      compiler_->Compile(codegen::AssembleModule(pendingBodies_, target_), pending_.size());
  // One that works for this long would be optimized in its first run anyway, and slow until then.
  constexpr int64_t kLeastHastenedCycles = 200'000;
  for (size_t i = 0; i < functions.size(); ++i) {
    pending_[i]->function = functions[i];
    if (pending_[i]->cycles >= kLeastHastenedCycles) compiler_->Hasten(functions[i], pendingBodies_[i].size());
  }
  pending_ = {};
  pendingBodies_ = {};
}

bool KernelLibrary::Trim() {
  // Edges that differ with the width give a few forms of each kernel, and those should all stay.
  constexpr size_t kMostForms = 16;
  constexpr size_t kSpareKernels = 256;
  mostAdded_ = std::max(mostAdded_, kernels_.size() - countBeforeRun_);
  const bool isOverfull = kernels_.size() > (kMostForms * mostAdded_) + kSpareKernels;
  if (isOverfull) {
    ReleaseKernels();
    kernels_.clear();
    pending_.clear();
    pendingBodies_.clear();
    constants_ = {};
  }
  countBeforeRun_ = kernels_.size();
  return isOverfull;
}

}  // namespace weft::cpu
