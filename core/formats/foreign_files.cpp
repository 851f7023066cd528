#include "formats/foreign_files.h"

#include <algorithm>

namespace weft {

std::string_view DescribeForeignFile(std::span<const std::byte> start) {
  using namespace std::string_view_literals;
  // Enough for the name of an archive's first file.
  constexpr size_t kLength = 320;
  const std::string_view text(reinterpret_cast<const char*>(start.data()), std::min(start.size(), kLength));
  const auto has = [&](size_t offset, std::string_view mark) {
    return offset <= text.size() && text.substr(offset).starts_with(mark);
  };
  // MediaPipe puts two bytes in front, to align the files inside.
  const bool isZip = has(0, "PK\3\4") || has(0, "\0\0PK\3\4"sv);
  // Before it used archives, PyTorch began by pickling a number of its own.
  if ((isZip && text.find("/data.pkl") != std::string_view::npos) || has(0, "\x80\x02\x8a\x0a\x6c\xfc"))
    return "a PyTorch checkpoint: export the model with torch.onnx.export";
  if (isZip) return "a zip archive, such as a MediaPipe .task bundle: unzip it and load each model inside";
  if (has(0, "\x1f\x8b")) return "compressed with gzip: decompress it first, or serve it with 'Content-Encoding: gzip'";
  if (has(4, "ORTM")) return "in onnxruntime's own .ort format: load the .onnx file that it was made from";
  if (has(0, "GGUF")) return "a GGUF file, which has weights but no graph: use an ONNX export of the model";
  // The high half of its header's length, and the start of that header.
  if (has(4, "\0\0\0\0{\""sv))
    return "a safetensors file, which has weights but no graph: use an ONNX export of the model";
  if (has(0, "version https://git-lfs"))
    return "a Git LFS pointer and not the model itself: run 'git lfs pull', or download the file that it points to";
  return {};
}

}  // namespace weft
