#include "ahead/hosts.h"

#include "ahead/module.h"
#include "base/text.h"
#include "codegen/wasm/function.h"

namespace weft::ahead {

std::vector<Host> ListHosts() {
  std::vector<Host> hosts;
  for (const bool hoistsLoads : {false, true}) {
    for (const bool isX86 : {true, false}) {
      const auto add = [&](const char* simd, bool hasRelaxedSimd, std::optional<DataType> dotBytes) {
        hosts.push_back({Text(isX86 ? "x86-" : "arm-", simd, hoistsLoads ? "-older" : ""),
                         {.hasRelaxedSimd = hasRelaxedSimd,
                          .accumulators = codegen::CountAccumulators(isX86, hasRelaxedSimd, hoistsLoads),
                          .hoistsLoads = hoistsLoads,
                          .dotBytes = dotBytes}});
      };
      add("plain", false, {});
      add("relaxed", true, {});
      add("dot", true, isX86 ? DataType::Uint8 : DataType::Int8);
    }
  }
  return hosts;
}

// Its operands come from memory, so that the engine can't work the results out by rules of its own.
Code Probe(bool isRelaxed) {
  using namespace codegen;  // NOLINT(google-build-using-namespace)
  constexpr int32_t kWeights = 16;
  constexpr int32_t kBytes = 20;
  Image image;
  image.Write(Address{kWeights}, Code("\x80\x81\x80\x81") + Code(4, '\x80') + Code(4, '\xff'));
  ConstantPool unused;
  Function f({.hasRelaxedSimd = true, .dotBytes = DataType::Int8}, unused);
  f.Store(0, Load(0) / Load(0));
  if (isRelaxed) f.Store(4, f.AddDotsOfBytes(LoadSplat(kWeights), Load(kBytes), DataType::Int8, Zero()));
  ModuleWriter module;
  module.Export("probe", f.Finish());
  return module.Assemble(image);
}

}  // namespace weft::ahead
