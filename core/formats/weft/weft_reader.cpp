#include <algorithm>
#include <map>
#include <set>

#include "base/memory.h"
#include "base/overloaded.h"
#include "base/shape.h"
#include "formats/common/flat_buffer.h"
#include "formats/weft/schema.h"
#include "formats/weft/weft_format.h"
#include "graph/names.h"
#include "graph/operation.h"
#include "layers/control_flow.h"

namespace weft {
namespace {

using file::Kind;

constexpr size_t kPrefixSize = sizeof(uint32_t);
constexpr size_t kIdentifierEnd = 12;

template <class T>
bool Verify(const uint8_t* data, size_t size) {
  flatbuffers::Verifier::Options options = common::VerifierOptionsFor(size);
  // A graph, a node and a value for each subgraph, and a few more tables at each end.
  options.max_depth = (3 * kMaxSubgraphDepth) + 8;
  return flatbuffers::Verifier(data, size, options).VerifySizePrefixedBuffer<T>(file::FileIdentifier());
}

class Reader {
 public:
  Reader(const uint8_t* graph, size_t graphSize, std::span<const std::byte> weights, const ParseOptions& options)
      : verifier_(graph, graphSize), allowance_(graphSize), weights_(weights), options_(&options) {}

  Network Read(const file::Graph& graph) {
    Network network = ReadGraph(graph);
    if (!missingOperators_.empty()) {
      const std::vector names(missingOperators_.begin(), missingOperators_.end());
      throw UnsupportedOperators("the model needs custom operators that were not supplied: " + Join(names), names);
    }
    return network;
  }

 private:
  /// A FlatBuffer can refer to one list many times, which would let a small file fill the memory.
  void Charge(size_t bytes) {
    Require(bytes <= allowance_, "the file refers to the same data over and over");
    allowance_ -= bytes;
  }

  std::string ReadText(const flatbuffers::String* text) {
    if (text == nullptr) return {};
    Charge(text->size());
    return text->str();
  }

  template <class T>
  std::vector<T> ReadNumbers(const flatbuffers::Vector<T>* list) {
    if (list == nullptr) return {};
    Charge(list->size() * sizeof(T));
    // Copied as bytes, since the verifier checks only that the list's length is aligned.
    std::vector<T> numbers(list->size());
    CopyBytes(numbers.data(), list->Data(), numbers.size() * sizeof(T));
    return numbers;
  }

  template <class T>
  T ReadNumber(const flatbuffers::Vector<T>* list) {
    const std::vector<T> numbers = ReadNumbers(list);
    Require(numbers.size() == 1, "expected one number, but found ", numbers.size());
    return numbers.front();
  }

  TensorInfo ReadInfo(const file::Info& stored) {
    TensorInfo info{
        .shape = ReadNumbers(stored.shape()),
        .type = FindDataType(stored.type()->string_view(), ErrorCode::Unsupported),
        .hasRank = stored.has_rank(),
        .quantization = {ReadNumbers(stored.scales()), ReadNumbers(stored.zero_points()), stored.quantized_axis()}};
    if (const auto* names = stored.dimension_names()) {
      Charge(names->size() * sizeof(flatbuffers::uoffset_t));
      Require(verifier_.VerifyVectorOfStrings(names), "the names of its dimensions are damaged");
      for (const flatbuffers::String* name : *names) info.dimensionNames.push_back(ReadText(name));
      Require(names->size() == info.shape.size(), "the shape ", info.shape, " has ", names->size(), " names");
    }
    return info;
  }

  Tensor ReadTensor(const file::Constant* stored) {
    Require(stored != nullptr, "a tensor is missing");
    Tensor tensor(ReadInfo(*stored->info()));
    const int64_t offset = stored->offset();
    if (offset < 0) return tensor;
    const size_t size = tensor.info.ByteCount();
    if (size == 0) return Tensor::Zeros(tensor.info);
    if (const auto earlier = tensors_.find(offset); earlier != tensors_.end()) {
      Require(earlier->second.info.ByteCount() == size, "two tensors of different sizes start at ", offset);
      tensor.ShareMemoryOf(earlier->second);
      return tensor;
    }
    Require(offset <= std::ssize(weights_) && size <= weights_.size() - static_cast<size_t>(offset), tensor.info,
            " at ", offset, " lies outside the ", weights_.size(), " bytes of weights");
    Require(size <= weights_.size() - copiedWeights_, "its tensors overlap");
    copiedWeights_ += size;
    return tensors_[offset] = Tensor::CopyOf(tensor.info, weights_.subspan(static_cast<size_t>(offset), size));
  }

  Attributes ReadAttributes(const file::Value& stored) {
    Require(stored.attributes() != nullptr, "the attributes are missing");
    Attributes attributes;
    for (const file::Value* value : *stored.attributes()) {
      Attribute& attribute = attributes[ReadText(value->name())];
      if (value->kind() == Kind::Real) attribute = 0.0;
      if (value->kind() == Kind::Text) attribute = std::string();
      if (value->kind() == Kind::Integers) attribute = Ints();
      if (value->kind() == Kind::Reals) attribute = Reals();
      if (value->kind() == Kind::Tensor) attribute = Tensor();
      ReadField(*value, FieldOf(value->name()->string_view(), attribute));
    }
    return attributes;
  }

  void ReadField(const file::Value& stored, const Field& field) {
    const auto as = [&](Kind kind) -> const file::Value& {
      Require(stored.kind() == kind, "the field '", field.name, "' holds the wrong kind of value");
      return stored;
    };
    const bool isUnset = stored.kind() == Kind::Unset;
    std::visit(Overloaded{
                   [&](bool* value) { *value = ReadNumber(as(Kind::Bool).integers()) != 0; },
                   [&](int64_t* value) { *value = ReadNumber(as(Kind::Integer).integers()); },
                   [&](double* value) { *value = ReadNumber(as(Kind::Real).reals()); },
                   [&](std::optional<double>* value) {
                     *value = isUnset ? std::nullopt : std::optional(ReadNumber(as(Kind::Real).reals()));
                   },
                   [&](std::string* value) { *value = ReadText(as(Kind::Text).text()); },
                   [&](Ints* value) { *value = ReadNumbers(as(Kind::Integers).integers()); },
                   [&](Reals* value) { *value = ReadNumbers(as(Kind::Reals).reals()); },
                   [&](EnumReference value) {
                     const std::string_view name = flatbuffers::GetStringView(as(Kind::Enumerator).text());
                     *value.value = FindEnumerator(*value.enumeration, name, ErrorCode::Unsupported);
                   },
                   [&](Tensor* value) { *value = ReadTensor(as(Kind::Tensor).tensor()); },
                   [&](Subgraph* value) {
                     if (isUnset) return;
                     Require(as(Kind::Graph).graph() != nullptr, "the subgraph '", field.name, "' is missing");
                     *value = std::make_shared<Network>(ReadGraph(*stored.graph()));
                   },
                   [&](Attributes* value) { *value = ReadAttributes(as(Kind::Attributes)); },
               },
               field.value);
  }

  Descriptor ReadDescriptor(const file::Node& node) {
    Descriptor descriptor(FindLayerType(node.type()->string_view(), ErrorCode::Unsupported));
    const std::vector<Field> fields = descriptor.Fields();
    for (const file::Value* value : *node.fields()) {
      ReadField(*value, FindField(fields, value->name()->string_view(), ErrorCode::Unsupported));
    }
    if (descriptor.Type() != LayerType::Custom) return descriptor;
    CustomDescriptor custom = descriptor.As<CustomDescriptor>();
    custom.implementation = options_->FindCustomOperator(custom.name);
    if (!custom.implementation) missingOperators_.insert(custom.name);
    return custom;
  }

  void AddLayer(Network& network, const file::Node& node) {
    Layer* layer = network.AddLayer(ReadDescriptor(node), {}, ReadText(node.name()));
    layer->isAuxiliary = node.is_auxiliary();
    Require(node.outputs()->size() == layer->GetNumOutputSlots(), "it has ", layer->GetNumOutputSlots(),
            " outputs, but the file lists ", node.outputs()->size());
    for (uint32_t i = 0; i < node.outputs()->size(); ++i) {
      const file::Slot& stored = *node.outputs()->Get(i);
      layer->GetOutputSlot(i).name = ReadText(stored.name());
      if (stored.declared() != nullptr) layer->GetOutputSlot(i).SetTensorInfo(ReadInfo(*stored.declared()));
    }
  }

  void Connect(Layer& layer, const file::Node& node, const std::vector<Layer*>& layers) {
    Charge(node.inputs()->size() * sizeof(file::Connection));
    for (uint32_t i = 0; i < node.inputs()->size(); ++i) {
      InputSlot& input = layer.GetInputSlot(i);
      const file::Connection& source = *node.inputs()->Get(i);
      if (source.layer() == -1) continue;
      const auto index = static_cast<uint32_t>(source.layer());
      Require(index < layers.size(), "there is no layer ", source.layer(), " to connect to");
      layers[index]->GetOutputSlot(static_cast<uint32_t>(source.slot())).Connect(input);
    }
  }

  Network ReadGraph(const file::Graph& graph) {
    Network network;
    const auto& nodes = *graph.layers();
    uint32_t index = 0;
    try {
      for (; index < nodes.size(); ++index) AddLayer(network, *nodes.Get(index));
      const std::vector<Layer*> layers = network.GetLayers();
      for (index = 0; index < nodes.size(); ++index) Connect(*layers[index], *nodes.Get(index), layers);
    } catch (const Error& error) {
      const bool isDamage = error.Code() == ErrorCode::InvalidNetwork || error.Code() == ErrorCode::InvalidArgument;
      const file::Node& node = *nodes.Get(index);
      Fail(isDamage ? ErrorCode::InvalidModel : error.Code(), "layer '", flatbuffers::GetStringView(node.name()), "' (",
           node.type()->string_view(), "): ", error.what());
    }
    return network;
  }

  flatbuffers::Verifier verifier_;
  size_t allowance_;
  std::span<const std::byte> weights_;
  size_t copiedWeights_ = 0;
  const ParseOptions* options_;
  /// By their offsets in the weights.
  std::map<int64_t, Tensor> tensors_;
  std::set<std::string> missingOperators_;
};

}  // namespace

bool IsWeft(std::span<const std::byte> bytes) {
  return bytes.size() >= kIdentifierEnd && file::SizePrefixedFileBufferHasIdentifier(bytes.data());
}

Network ReadWeft(std::span<const std::byte> bytes, const ParseOptions& options) {
  const auto requireSize = [&](int64_t size) {
    if (size > std::ssize(bytes)) {
      Fail(ErrorCode::InvalidModel, "the .weft file is cut short: it has ", bytes.size(), " bytes of at least ", size);
    }
  };
  const auto requireIntact = [](bool isIntact) {
    if (!isIntact) Fail(ErrorCode::InvalidModel, "the .weft file is damaged");
  };
  uint32_t prefix = 0;
  CopyBytes(&prefix, bytes.data(), kPrefixSize);
  const int64_t weightsStart = RoundUp(int64_t{prefix} + int64_t{kPrefixSize}, kWeftAlignment);
  requireSize(weightsStart);
  const size_t graphSize = prefix + kPrefixSize;
  requireIntact(graphSize < FLATBUFFERS_MAX_BUFFER_SIZE);

  // The caller's bytes need not be aligned.
  const std::shared_ptr<std::byte> aligned = AllocateBytes(static_cast<int64_t>(graphSize));
  CopyBytes(aligned.get(), bytes.data(), graphSize);
  const auto* data = reinterpret_cast<const uint8_t*>(aligned.get());
  requireIntact(Verify<file::Header>(data, graphSize));
  const uint32_t version = flatbuffers::GetSizePrefixedRoot<file::Header>(data)->version();
  if (version > kWeftVersion) {
    Fail(ErrorCode::Unsupported, "the file is in version ", version,
         " of the .weft format, and this runtime reads up to version ", kWeftVersion);
  }
  requireIntact(version > 0 && Verify<file::File>(data, graphSize));

  const file::File& root = *file::GetSizePrefixedFile(data);
  requireIntact(root.weights_size() >= 0 && root.weights_size() < INT64_MAX - weightsStart);
  requireSize(weightsStart + root.weights_size());
  const auto weights = bytes.subspan(static_cast<size_t>(weightsStart), static_cast<size_t>(root.weights_size()));
  return Reader(data, graphSize, weights, options).Read(*root.graph());
}

}  // namespace weft
