// Checks a .weft file's FlatBuffer as soon as it has arrived, and learns from it where the tensors lie.
#include "base/shape.h"
#include "formats/common/flat_buffer.h"
#include "formats/weft/schema.h"
#include "formats/weft/weft_format.h"
#include "graph/names.h"

namespace weft {
namespace {

constexpr int64_t kPrefixSize = sizeof(uint32_t);
constexpr size_t kIdentifierEnd = 12;

template <class T>
bool Verify(std::span<const std::byte> graph) {
  flatbuffers::Verifier::Options options = common::VerifierOptionsFor(graph.size());
  // A graph, a node and a value for each subgraph, and a few more tables at each end.
  options.max_depth = (3 * kMaxSubgraphDepth) + 8;
  return flatbuffers::Verifier(reinterpret_cast<const uint8_t*>(graph.data()), graph.size(), options)
      .VerifySizePrefixedBuffer<T>(file::FileIdentifier());
}

void RequireIntact(bool isIntact) {
  if (!isIntact) Fail(ErrorCode::InvalidModel, "the .weft file is damaged");
}

const file::File& VerifiedRootOf(std::span<const std::byte> graph) {
  RequireIntact(graph.size() < FLATBUFFERS_MAX_BUFFER_SIZE && Verify<file::Header>(graph));
  const uint32_t version = flatbuffers::GetSizePrefixedRoot<file::Header>(graph.data())->version();
  if (version > kWeftVersion) {
    Fail(ErrorCode::Unsupported, "the file is in version ", version,
         " of the .weft format, and this runtime reads up to version ", kWeftVersion);
  }
  RequireIntact(version > 0 && Verify<file::File>(graph));
  return *file::GetSizePrefixedFile(graph.data());
}

class WeftSplitter final : public common::Splitter {
 public:
  Stretch Next(common::ModelFiles& files) override {
    const std::span<const std::byte> kept = files.structure.Bytes();
    if (kept.empty()) return {kPrefixSize};
    const int64_t graphSize = kPrefixSize + flatbuffers::GetPrefixedSize(reinterpret_cast<const uint8_t*>(kept.data()));
    leastSize_ = weightsStart_ = WeftWeightsStart(graphSize);
    if (std::ssize(kept) < graphSize) return {graphSize - kPrefixSize};
    const file::File& root = VerifiedRootOf(kept);
    RequireIntact(root.weights_size() >= 0 && root.weights_size() < INT64_MAX - weightsStart_);
    leastSize_ += root.weights_size();
    WantTensors(*root.graph(), files.own);
    return {kRestOfFile, false};
  }

  void End(common::ModelFiles& files) override {
    const int64_t size = files.own.Size();
    if (size < leastSize_) {
      Fail(ErrorCode::InvalidModel, "the .weft file is cut short: it has ", size, " bytes of at least ", leastSize_);
    }
  }

 private:
  void WantTensors(const file::Graph& graph, common::WeightFile& weights) const {
    for (const file::Node* node : *graph.layers()) WantTensors(*node->fields(), weights);
  }

  void WantTensors(const common::Tables<file::Value>& values, common::WeightFile& weights) const {
    for (const file::Value* value : values) {
      if (value->tensor() != nullptr) WantTensor(*value->tensor(), weights);
      if (value->graph() != nullptr) WantTensors(*value->graph(), weights);
      if (value->attributes() != nullptr) WantTensors(*value->attributes(), weights);
    }
  }

  /// It passes over a faulty tensor, which the reader refuses with its layer's name.
  void WantTensor(const file::Constant& stored, common::WeightFile& weights) const {
    const auto* shape = stored.info()->shape();
    if (stored.offset() < 0 || common::CountOf(shape) > kMaxRank) return;
    try {
      TensorInfo info{.shape = Shape(common::CountOf(shape)),
                      .type = FindDataType(stored.info()->type()->string_view(), ErrorCode::Unsupported)};
      // Copied as bytes, since the verifier checks only that the list's length is aligned.
      if (shape != nullptr) CopyBytes(info.shape.data(), shape->Data(), info.shape.size() * sizeof(int64_t));
      const auto size = static_cast<int64_t>(info.ByteCount());
      if (stored.offset() <= leastSize_ - weightsStart_ - size) weights.Want(weightsStart_ + stored.offset(), size);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  int64_t weightsStart_ = 0;
  /// The least size that the file can have, going by what has arrived.
  int64_t leastSize_ = 0;
};

}  // namespace

bool IsWeft(std::span<const std::byte> bytes) {
  return bytes.size() >= kIdentifierEnd && file::SizePrefixedFileBufferHasIdentifier(bytes.data());
}

int64_t WeftWeightsStart(int64_t graphSize) { return RoundUp(graphSize, kWeftAlignment); }

std::unique_ptr<common::Splitter> CreateWeftSplitter() { return std::make_unique<WeftSplitter>(); }

}  // namespace weft
