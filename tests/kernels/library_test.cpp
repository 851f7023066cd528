#include <gtest/gtest.h>

#include "backends/cpu/scheduling/kernel_library.h"
#include "codegen/wasm/kernels/copy.h"

namespace weft::testing {
namespace {

class CountingCompiler final : public ModuleCompiler {
 public:
  std::vector<KernelFunction> Compile(const codegen::Code& /*module*/, size_t count) override {
    live += count;
    return std::vector<KernelFunction>(count, [](const void*) {});  // NOLINT(modernize-return-braced-init-list)
  }
  void Release(KernelFunction /*function*/) override { --live; }

  size_t live = 0;
};

TEST(KernelLibrary, DropsKernelsThatPileUpAndKeepsThoseInUse) {
  const auto compiler = std::make_shared<CountingCompiler>();
  cpu::KernelLibrary library({}, compiler);
  const auto run = [&](int32_t bytes) {
    const bool isTrimmed = library.Trim();
    const Kernel& kernel =
        library.Find(codegen::CopySpec{.kind = codegen::CopyKind::Runs, .elementBytes = 1, .runBytes = bytes}, {});
    library.CompilePending();
    EXPECT_NE(kernel.function, nullptr);
    return isTrimmed;
  };
  for (int32_t i = 0; i < 1000; ++i) EXPECT_FALSE(run(1 + (i % 100)));
  for (int32_t bytes = 1; bytes < 1000; ++bytes) {
    run(bytes);
    EXPECT_LT(compiler->live, 300U);
  }
}

}  // namespace
}  // namespace weft::testing
