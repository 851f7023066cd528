#include "ahead/strands.h"

#include <algorithm>

#include "base/check.h"
#include "codegen/wasm/kernels/product.h"

namespace weft::ahead {
namespace {

using codegen::kPanelColumns;

/// So that a strand stays in the cache on its way to its place.
constexpr int64_t kMostElements = 1 << 16;

/// `count` elements that lie `step` elements apart, from a byte on.
void AddEvenlySpaced(std::vector<Strand>& strands, DataType type, int64_t count, int64_t step, int64_t firstByte) {
  const auto size = static_cast<int>(SizeOf(type));
  for (int64_t first = 0; first < count; first += kMostElements) {
    const int64_t length = std::min(count - first, kMostElements);
    const Box box{{.sizes = {length}, .strides = {{1}, {step}}}, size, 0, firstByte + (first * step * size)};
    strands.push_back({{.shape = {1, length}, .type = type}, {box}});
  }
}

/// The whole groups, and then what is left: how many groups there are of each kind, and how many items in each.
std::array<std::pair<int64_t, int64_t>, 2> Divide(int64_t items, int64_t perGroup) {
  return {{{items / perGroup, perGroup}, {1, items % perGroup}}};
}

}  // namespace

Tensor Strand::TakeFrom(std::span<char> constant) const {
  Tensor values = Tensor::Zeros(info);
  for (const Box& box : boxes) {
    const auto& [sizes, strides] = box.loops;
    int64_t last = 0;
    for (size_t i = 0; i < sizes.size(); ++i) last += (sizes[i] - 1) * strides[1][i];
    if (box.to + ((last + 1) * box.unitBytes) > std::ssize(constant))
      Fail(ErrorCode::Internal, "packed weights are smaller than their matrix");

    const auto longest = static_cast<size_t>(std::ranges::max_element(sizes) - sizes.begin());
    Shape others = sizes;
    others[longest] = 1;
    for (Indexer at(others); at; ++at) {
      char* own = values.Elements<char>().data() + box.from + (Dot(*at, strides[0]) * box.unitBytes);
      char* placed = constant.data() + box.to + (Dot(*at, strides[1]) * box.unitBytes);
      for (int64_t i = 0; i < sizes[longest] * box.unitBytes; i += box.unitBytes) {
        for (int byte = 0; byte < box.unitBytes; ++byte)
          own[(i * strides[0][longest]) + byte] = std::exchange(placed[(i * strides[1][longest]) + byte], 0);
      }
    }
  }
  return values;
}

std::vector<Strand> StrandsOfElements(DataType type, int64_t count) {
  std::vector<Strand> strands;
  AddEvenlySpaced(strands, type, count, 1, 0);
  return strands;
}

// A strand is [column][tap][depth], and panels are [panel][tap][step][column][element of the step].
std::vector<Strand> StrandsOfPanels(const cpu::StridedMatrix& matrix, int64_t taps, const cpu::WeightForm& form) {
  const int64_t length = taps * matrix.depth;
  if (length == 0) return {};
  const DataType type = form.isHalved || SizeOf(form.input) == 1 ? DataType::Int8 : form.input;
  const auto size = static_cast<int>(SizeOf(type));
  const int64_t perStep = form.StepBytes() / kPanelColumns / size;
  const int64_t stepStride = perStep * kPanelColumns;
  const int64_t tapStride = form.CountSteps(matrix.depth) * stepStride;
  // Whole steps can go as one element, for which there is a faster kernel.
  const int64_t unit = matrix.depth % perStep == 0 ? perStep : 1;

  std::vector<Strand> strands;
  const int64_t columnsPerStrand = RoundUp(DivideRoundingUp(kMostElements, length), kPanelColumns);
  for (int64_t first = 0; first < matrix.columns; first += columnsPerStrand) {
    const int64_t count = std::min(matrix.columns - first, columnsPerStrand);
    Strand& strand = strands.emplace_back(Strand{.info = {.shape = {count, length}, .type = type},
                                                 .lowered = form.zeroPoints == nullptr ? form.offset : 0});
    int64_t panel = 0;
    for (const auto& [panels, columns] : Divide(count, kPanelColumns)) {
      int64_t step = 0;
      for (const auto& [steps, elements] : Divide(matrix.depth, perStep)) {
        Box box{.loops = {.sizes = {panels, taps, steps, columns, elements / unit},
                          .strides = {{kPanelColumns * length, matrix.depth, perStep, length, unit},
                                      {taps * tapStride, tapStride, stepStride, perStep, unit}}},
                .unitBytes = static_cast<int>(size * unit),
                .from = ((panel * kPanelColumns * length) + (step * perStep)) * size,
                .to = ((((first / kPanelColumns) + panel) * taps * tapStride) + (step * stepStride)) * size};
        for (Ints& strides : box.loops.strides) {
          for (int64_t& stride : strides) stride /= unit;
        }
        if (Volume(box.loops.sizes) > 0) strand.boxes.push_back(box);
        step += steps;
      }
      panel += panels;
    }
  }
  return strands;
}

std::vector<Strand> StrandsOfBytes(std::string_view bytes) {
  constexpr size_t kPairBytes = 8;
  bool arePairs = bytes.size() % kPairBytes == 0;
  for (size_t end = kPairBytes; arePairs && end <= bytes.size(); end += kPairBytes)
    arePairs = bytes[end - 2] == 0 && bytes[end - 1] == 0;
  if (!arePairs) return StrandsOfElements(DataType::Uint8, std::ssize(bytes));
  const auto count = static_cast<int64_t>(bytes.size() / kPairBytes);
  std::vector<Strand> strands;
  AddEvenlySpaced(strands, DataType::Float32, count, 2, 0);
  for (const int64_t byte : {4, 5}) AddEvenlySpaced(strands, DataType::Uint8, count, kPairBytes, byte);
  return strands;
}

}  // namespace weft::ahead
