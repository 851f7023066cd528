// What Convolution and TransposeConvolution share.
#pragma once

#include "graph/operation.h"

namespace weft {

inline bool IsTransposed(const Operation& operation) {
  return operation.descriptor.Type() == LayerType::TransposeConvolution;
}

inline int64_t GroupsOf(const Operation& operation) {
  return IsTransposed(operation) ? operation.As<TransposeConvolutionDescriptor>().groups
                                 : operation.As<ConvolutionDescriptor>().groups;
}

}  // namespace weft
