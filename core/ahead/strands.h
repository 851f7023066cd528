// A constant ships as strands: runs of its values in the order that a model file has them, which is the same for every
// host and compresses best. Kernels put them in their places when the model starts. Whatever bytes no strand covers
// ship as they are, so a layout that is unknown here costs only size.
#pragma once

#include "backends/cpu/weights/packing.h"
#include "base/shape.h"

namespace weft::ahead {

/// A strided copy from a strand to its constant.
struct Box {
  /// Its strides are the strand's and then the constant's, in units.
  LoopNest loops;
  int unitBytes;
  /// In bytes.
  int64_t from = 0;
  int64_t to = 0;
};

struct Strand {
  /// A matrix.
  TensorInfo info;
  std::vector<Box> boxes;
  /// What packing has taken from each value.
  int32_t lowered = 0;

  /// Its values, which leave zeros behind in the constant's bytes.
  Tensor TakeFrom(std::span<char> constant) const;
};

std::vector<Strand> StrandsOfElements(DataType type, int64_t count);
/// For what cpu::Pack has made.
std::vector<Strand> StrandsOfPanels(const cpu::StridedMatrix& matrix, int64_t taps, const cpu::WeightForm& form);
/// For bytes of no known type, which may be a list of floats with a small number after each, as sparse weights are.
std::vector<Strand> StrandsOfBytes(std::string_view bytes);

}  // namespace weft::ahead
