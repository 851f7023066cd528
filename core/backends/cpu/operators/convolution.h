#pragma once

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/image.h"
#include "backends/cpu/weights/packing.h"

namespace weft::cpu {

/// A convolution's weights, [outputs, planes, height, width, depth], and what else is known before it has an input.
struct Filter {
  explicit Filter(const Operation& operation);

  const Tensor* weights;
  bool isConstant;
  WeightForm form;
  int64_t outputs;
  int64_t planes;
  int64_t height;
  int64_t width;
  /// The input channels of one group.
  int64_t depth;
  int64_t groups;
  /// Along z, y and x.
  std::array<int64_t, 3> strides = {1, 1, 1};
  std::array<int64_t, 3> dilations = {1, 1, 1};

  int64_t Taps() const { return planes * height * width; }

  /// The panels for `count` outputs from `first` on, with the given taps, or with all.
  Tensor Pack(int64_t first, int64_t count, Ints taps = {}) const;
};

bool KeepsEveryPixel(const Operation& operation);
/// The input of a Convolution, for the product kernel. All its pixels are one row if the layer keeps every one.
WindowedImage ImageToConvolve(Schedule& schedule, const Operation& operation);

/// 0 if the convolution has no bias.
Address BiasOf(const Operation& operation, int64_t firstOutput = 0);

std::unique_ptr<Head> CreateDepthwiseConvolution(const Operation& operation, const Filter& filter);
/// For constant weights, and a stride of 1 along the rows.
std::unique_ptr<Head> CreateOneChannelConvolution(const Operation& operation, const Filter& filter);
std::unique_ptr<Head> CreateTransposeConvolution(const Operation& operation, const Filter& filter);
/// Null where Winograd's method doesn't apply, wouldn't be faster, or would change more than the rounding.
std::unique_ptr<Head> CreateWinogradConvolution(const Operation& operation, const Filter& filter);

}  // namespace weft::cpu
