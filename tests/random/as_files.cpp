// Prints each random network for tests/node/compile-random.test.mjs, as a line of two .weft files in hexadecimal: the
// network, and one whose outputs are its first case's inputs.
#include <cstdio>

#include "judge.h"
#include "weft/formats.h"

namespace weft::testing {
namespace {

std::string ToHex(const Network& network) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const std::byte byte : Serialize(network))
    text += {kDigits[static_cast<size_t>(byte) / 16], kDigits[static_cast<size_t>(byte) % 16]};
  return text;
}

}  // namespace

std::string CheckBackend(Draft& draft, Judge& /*judge*/) {
  Network inputs;
  for (BindingId id = 0; const Tensor& input : draft.inputs[0])
    inputs.AddOutputLayer(id++, inputs.AddConstantLayer(input));
  std::puts(Text("network ", ToHex(draft.network), " ", ToHex(inputs)).c_str());
  return {};
}

bool ReportOnBackend(unsigned /*networks*/) { return true; }

}  // namespace weft::testing
