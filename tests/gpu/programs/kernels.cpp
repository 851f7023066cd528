// Runs the trials of tests/kernels on GpuAcc. Compiling in software is slow, so each test gets a share of its seeds.
//
//   --share=0.5   that share
//   --first=100   the first seed
//   --seed=7      one seed
#include <gtest/gtest.h>

#include <cmath>

#include "connection.h"
#include "hosts.h"
#include "trial.h"

namespace weft::testing {
namespace {

/// The tests in which a trial may need the CPU, by how their names start, and the least share that must not.
constexpr std::pair<std::string_view, double> kPartlyOnCpu[] = {
    // It doesn't divide integers.
    {"Scalar.Division", 0},
    // It has no layer for an empty tensor, for float64, or for an int64 that may not fit in 32 bits.
    {"Lines.Reductions", 0.75},
    {"Moves.", 0.6},
    {"Scalar.", 0.3},
    {"Elementwise.ChainsWithAnyBroadcasts", 0.75},
    {"Product.MatrixProduct", 0.75},
    // Its cells need a constant bias.
    {"Product.RecurrentCells", 0.3},
};

double share = 0.1;
unsigned firstSeed = 0;
bool isOneSeed = false;

struct Tally {
  unsigned trials = 0;
  unsigned onGpu = 0;
  std::string lastOnCpu;
} tally;

/// A test must not pass by leaving its layers to the CPU.
class PlacementCheck final : public ::testing::EmptyTestEventListener {
  void OnTestEnd(const ::testing::TestInfo& test) override {
    const Tally counted = std::exchange(tally, {});
    if (counted.onGpu == counted.trials) return;
    const std::string name = Text(test.test_suite_name(), ".", test.name());
    std::puts(Text(name, ": ", counted.onGpu, " of ", counted.trials, " ran wholly on the GPU. Not ", counted.lastOnCpu)
                  .c_str());
    const auto* entry =
        std::ranges::find_if(kPartlyOnCpu, [&](const auto& each) { return name.starts_with(each.first); });
    const double least = entry == std::end(kPartlyOnCpu) ? 1 : entry->second;
    EXPECT_GE(counted.onGpu, std::floor(least * counted.trials));
  }
};

void ReadArgument(std::string_view argument) {
  const std::string_view name = argument.substr(0, argument.find('=') + 1);
  Require(name == "--share=" || name == "--first=" || name == "--seed=", "unknown argument ", argument);
  const double value = std::stod(std::string(argument.substr(name.size())));
  if (name == "--share=") {
    share = value;
  } else {
    firstSeed = static_cast<unsigned>(value);
    isOneSeed = name == "--seed=";
  }
}

}  // namespace

void Trial::CheckBackend() {
  bool isFirst = true;
  ForEachDevice(isOneSeed ? firstSeed : firstSeed + tally.trials, [&](Runtime& runtime, const std::string& kind) {
    SCOPED_TRACE(kind);
    OptimizedNetwork optimized = OptimizeForGpu(network, runtime);
    if (isFirst) {
      const std::vector<const Layer*> onCpu = ListLayersOnCpu(optimized);
      ++tally.trials;
      tally.onGpu += onCpu.empty() ? 1 : 0;
      if (!onCpu.empty()) tally.lastOnCpu = Text(Describe(*onCpu.front()));
    }
    const std::vector<LayerProfile> entries = RunAndCompare(runtime, std::move(optimized));
    if (std::exchange(isFirst, false)) profile = entries;
  });
  std::erase_if(profile, [](const LayerProfile& entry) { return entry.type == LayerType::MemCopy; });
}

std::shared_ptr<const Backend> Trial::CreateLastBackend() const {
  // A test that names a target asks what CpuAcc does there.
  return lastTarget ? CreateCpuBackend(TargetAt(*lastTarget), CreateModuleCompiler()) : ConnectToGpu();
}

bool HasGpuFloats() { return true; }

Seeds ChooseSeeds(unsigned count) {
  return {firstSeed, isOneSeed ? 1 : static_cast<unsigned>(std::ceil(share * count))};
}

}  // namespace weft::testing

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) weft::testing::ReadArgument(argv[i]);
  ::testing::UnitTest::GetInstance()->listeners().Append(new weft::testing::PlacementCheck);
  const int status = RUN_ALL_TESTS();
  return weft::testing::ReportOnPieces() ? status : EXIT_FAILURE;
}
