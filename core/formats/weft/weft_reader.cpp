#include <algorithm>
#include <map>
#include <set>

#include "base/overloaded.h"
#include "formats/common/flat_buffer.h"
#include "formats/weft/schema.h"
#include "formats/weft/weft_format.h"
#include "graph/names.h"
#include "graph/operation.h"
#include "layers/control_flow.h"

namespace weft {
namespace {

using file::Kind;

class Reader {
 public:
  Reader(std::span<const std::byte> graph, const common::WeightFile& weights, int64_t weightsSize,
         const ParseOptions& options)
      : verifier_(reinterpret_cast<const uint8_t*>(graph.data()), graph.size()),
        allowance_(graph.size()),
        weights_(&weights),
        weightsStart_(WeftWeightsStart(std::ssize(graph))),
        weightsSize_(weightsSize),
        options_(&options) {}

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
    const auto size = static_cast<int64_t>(tensor.info.ByteCount());
    if (size == 0) return Tensor::Zeros(tensor.info);
    if (const auto earlier = tensors_.find(offset); earlier != tensors_.end()) {
      Require(earlier->second.info.ByteCount() == tensor.info.ByteCount(), "two tensors of different sizes start at ",
              offset);
      tensor.ShareMemoryOf(earlier->second);
      return tensor;
    }
    Require(offset <= weightsSize_ - size, tensor.info, " at ", offset, " lies outside the ", weightsSize_,
            " bytes of weights");
    Require(size <= weightsSize_ - usedWeights_, "its tensors overlap");
    usedWeights_ += size;
    return tensors_[offset] = weights_->Read(tensor.info, weightsStart_ + offset);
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
  const common::WeightFile* weights_;
  int64_t weightsStart_;
  int64_t weightsSize_;
  int64_t usedWeights_ = 0;
  const ParseOptions* options_;
  /// By their offsets in the weights.
  std::map<int64_t, Tensor> tensors_;
  std::set<std::string> missingOperators_;
};

}  // namespace

Network ReadWeft(const common::ModelFiles& files, const ParseOptions& options) {
  const std::span<const std::byte> graph = files.structure.Bytes();
  const file::File& root = *file::GetSizePrefixedFile(graph.data());
  return Reader(graph, files.own, root.weights_size(), options).Read(*root.graph());
}

}  // namespace weft
