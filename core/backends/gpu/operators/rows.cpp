#include "backends/gpu/operators/rows.h"

namespace weft::gpu {
namespace {

constexpr const char* kReadFour = R"((start: u32, column: u32) -> vec4f {
  return select(vec4f(), $read(start + min(column, $last)), column < $width);
})";

constexpr const char* kReadEach = R"((start: u32, column: u32) -> vec4f {
  let columns = column + vec4u(0u, 1u, 2u, 3u);
  let i = start + min(columns, vec4u($last));
  return select(vec4f(), vec4f($read(i.x).x, $read(i.y).x, $read(i.z).x, $read(i.w).x), columns < vec4u($width));
})";

constexpr const char* kWriteFour = R"((start: u32, column: u32, v: vec4f) {
  if (column < $width) { $write(start + column, v); }
})";

constexpr const char* kWriteEach = R"((start: u32, column: u32, v: vec4f) {
  for (var k = 0u; k < 4u && column + k < $width; k++) { $write(start + column + k, vec4f(v[k])); }
})";

}  // namespace

std::string AddRowReader(Kernel& kernel, const std::string& read, Lanes lanes, int64_t width) {
  return kernel.AddFunction(lanes == Lanes::Four ? kReadFour : kReadEach,
                            {{"read", read}, {"width", width}, {"last", std::max<int64_t>(width - CountOf(lanes), 0)}});
}

std::string AddRowWriter(Kernel& kernel, const Tensor& tensor, int64_t width) {
  return kernel.AddFunction(width % 4 == 0 ? kWriteFour : kWriteEach,
                            {{"write", kernel.Writer(tensor, FourIf(width % 4 == 0))}, {"width", width}});
}

std::string AddReaderOrNothing(Kernel& kernel, const Tensor* tensor, Lanes lanes) {
  return tensor != nullptr ? kernel.Reader(*tensor, lanes)
                           : kernel.AddFunction("(i: u32) -> vec4f { return vec4f(); }");
}

std::string AddWriterOrNothing(Kernel& kernel, const Tensor* tensor, Lanes lanes) {
  return tensor != nullptr ? kernel.Writer(*tensor, lanes) : kernel.AddFunction("(i: u32, v: vec4f) {}");
}

}  // namespace weft::gpu
