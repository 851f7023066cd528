// Reading and writing floats in rows of any width, four at a time, and in tensors that may not be there.
#pragma once

#include "backends/gpu/kernel.h"

namespace weft::gpu {

/// `(start: u32, column: u32) -> vec4f`, which gives zeros past the row's end. `read` has so many lanes.
std::string AddRowReader(Kernel& kernel, const std::string& read, Lanes lanes, int64_t width);
/// `(start: u32, column: u32, v: vec4f)`, which leaves out what is past the row's end.
std::string AddRowWriter(Kernel& kernel, const Tensor& tensor, int64_t width);

/// As Kernel::Reader and Kernel::Writer. For null, they read zeros and write nothing.
std::string AddReaderOrNothing(Kernel& kernel, const Tensor* tensor, Lanes lanes);
std::string AddWriterOrNothing(Kernel& kernel, const Tensor* tensor, Lanes lanes);

}  // namespace weft::gpu
