#include <map>
#include <unordered_map>
#include <utility>

#include "base/check.h"
#include "base/overloaded.h"
#include "base/shape.h"
#include "formats/weft/schema.h"
#include "formats/weft/weft_format.h"
#include "graph/names.h"
#include "layers/control_flow.h"

namespace weft {
namespace {

template <class T>
using Offset = flatbuffers::Offset<T>;
template <class T>
using List = Offset<flatbuffers::Vector<T>>;

// Each part is written in a statement of its own: the order in which arguments are evaluated would change the bytes.
class Writer {
 public:
  std::vector<std::byte> Write(const Network& network) {
    const auto graph = WriteGraph(network);
    file::FinishSizePrefixedFileBuffer(builder_, file::CreateFile(builder_, kWeftVersion, weightsSize_, graph));
    const int64_t weightsStart = RoundUp(builder_.GetSize(), kWeftAlignment);
    if (!std::in_range<ptrdiff_t>(weightsStart + weightsSize_)) {
      Fail(ErrorCode::LimitExceeded, "a file of ", weightsStart + weightsSize_, " bytes is too large to write here");
    }
    std::vector<std::byte> bytes(static_cast<size_t>(weightsStart + weightsSize_));
    CopyBytes(bytes.data(), builder_.GetBufferPointer(), builder_.GetSize());
    for (const auto& [memory, offset] : offsets_) {
      CopyBytes(bytes.data() + weightsStart + offset, memory.first, memory.second);
    }
    return bytes;
  }

 private:
  Offset<flatbuffers::String> WriteWord(std::string_view word) {
    return builder_.CreateSharedString(word.data(), word.size());
  }

  Offset<flatbuffers::String> WriteText(const std::string& text) {
    return text.empty() ? 0 : builder_.CreateString(text);
  }

  template <class T>
  List<T> WriteNumbers(const std::vector<T>& numbers) {
    return numbers.empty() ? 0 : builder_.CreateVector(numbers);
  }

  Offset<file::Info> WriteInfo(const TensorInfo& info) {
    const auto type = WriteWord(NameOf(info.type));
    const auto shape = WriteNumbers(info.shape);
    const auto names = info.dimensionNames.empty() ? 0 : builder_.CreateVectorOfStrings(info.dimensionNames);
    const auto scales = WriteNumbers(info.quantization.scales);
    const auto zeroPoints = WriteNumbers(info.quantization.zeroPoints);
    return file::CreateInfo(builder_, type, shape, info.hasRank, names, scales, zeroPoints, info.quantization.axis);
  }

  Offset<file::Constant> WriteTensor(const Tensor& tensor) {
    const auto info = WriteInfo(tensor.info);
    if (!tensor.HasMemory()) return file::CreateConstant(builder_, info);
    const size_t size = tensor.info.ByteCount();
    if (size == 0) return file::CreateConstant(builder_, info, 0);
    // Tensors that share memory, such as tied weights, are stored once.
    const auto [entry, isNew] = offsets_.try_emplace({tensor.Data(), size}, RoundUp(weightsSize_, kWeftAlignment));
    if (isNew) weightsSize_ = entry->second + static_cast<int64_t>(size);
    return file::CreateConstant(builder_, info, entry->second);
  }

  Offset<file::Value> WriteField(const Field& field, bool shareName) {
    using file::Kind;
    Ints integers;
    Reals reals;
    Offset<flatbuffers::String> text;
    Offset<file::Constant> tensor;
    Offset<file::Graph> graph;
    List<Offset<file::Value>> attributes;
    Kind kind = Kind::Unset;
    const auto keep = [&](Kind as, auto& member, auto value) {
      kind = as;
      member = std::move(value);
    };
    std::visit(Overloaded{
                   [&](const bool* value) { keep(Kind::Bool, integers, Ints{*value ? 1 : 0}); },
                   [&](const int64_t* value) { keep(Kind::Integer, integers, Ints{*value}); },
                   [&](const double* value) { keep(Kind::Real, reals, Reals{*value}); },
                   [&](const std::optional<double>* value) {
                     if (*value) keep(Kind::Real, reals, Reals{**value});
                   },
                   [&](const std::string* value) { keep(Kind::Text, text, WriteText(*value)); },
                   [&](const Ints* value) { keep(Kind::Integers, integers, *value); },
                   [&](const Reals* value) { keep(Kind::Reals, reals, *value); },
                   [&](EnumReference value) { keep(Kind::Enumerator, text, WriteWord(NameOf(value))); },
                   [&](const Tensor* value) { keep(Kind::Tensor, tensor, WriteTensor(*value)); },
                   [&](const Subgraph* value) {
                     if (*value) keep(Kind::Graph, graph, WriteGraph(**value));
                   },
                   [&](Attributes* value) { keep(Kind::Attributes, attributes, WriteFields(FieldsOf(*value), false)); },
               },
               field.value);
    const auto name = shareName ? WriteWord(field.name) : builder_.CreateString(field.name);
    const auto integerList = WriteNumbers(integers);
    const auto realList = WriteNumbers(reals);
    return file::CreateValue(builder_, name, kind, integerList, realList, text, tensor, graph, attributes);
  }

  /// Only what a reader doesn't copy may be shared.
  List<Offset<file::Value>> WriteFields(const std::vector<Field>& fields, bool shareNames) {
    std::vector<Offset<file::Value>> values;
    values.reserve(fields.size());
    for (const Field& field : fields) values.push_back(WriteField(field, shareNames));
    return builder_.CreateVector(values);
  }

  Offset<file::Slot> WriteSlot(const OutputSlot& slot) {
    const auto name = WriteText(slot.name);
    const auto& declared = slot.GetDeclaredTensorInfo();
    return file::CreateSlot(builder_, name, declared ? WriteInfo(*declared) : 0);
  }

  Offset<file::Node> WriteLayer(const Layer& layer, const std::unordered_map<const Layer*, size_t>& indices) {
    std::vector<file::Connection> connections(layer.GetNumInputSlots(), {-1, 0});
    for (size_t i = 0; i < connections.size(); ++i) {
      if (const OutputSlot* source = layer.GetSource(i)) {
        connections[i] = {static_cast<int32_t>(indices.at(&source->GetLayer())),
                          static_cast<int32_t>(source->GetIndex())};
      }
    }
    std::vector<Offset<file::Slot>> slots(layer.GetNumOutputSlots());
    for (size_t i = 0; i < slots.size(); ++i) slots[i] = WriteSlot(layer.GetOutputSlot(i));
    const auto type = WriteWord(NameOf(layer.GetType()));
    const auto name = WriteText(layer.GetName());
    const auto fields = WriteFields(layer.GetDescriptor().Fields(), true);
    const auto inputs = builder_.CreateVectorOfStructs(connections);
    const auto outputs = builder_.CreateVector(slots);
    return file::CreateNode(builder_, type, name, fields, inputs, outputs, layer.isAuxiliary);
  }

  Offset<file::Graph> WriteGraph(const Network& network) {
    const std::vector<Layer*> layers = network.GetLayers();
    std::unordered_map<const Layer*, size_t> indices(layers.size());
    for (size_t i = 0; i < layers.size(); ++i) indices[layers[i]] = i;
    std::vector<Offset<file::Node>> nodes(layers.size());
    for (size_t i = 0; i < layers.size(); ++i) nodes[i] = WriteLayer(*layers[i], indices);
    return file::CreateGraph(builder_, builder_.CreateVector(nodes));
  }

  flatbuffers::FlatBufferBuilder builder_;
  /// By a tensor's address and size.
  std::map<std::pair<const std::byte*, size_t>, int64_t> offsets_;
  int64_t weightsSize_ = 0;
};

}  // namespace

std::vector<std::byte> Serialize(const Network& network) {
  CheckNesting(network);
  return Writer().Write(network);
}

}  // namespace weft
