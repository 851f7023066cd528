#include "formats/tflite/tflite_reader.h"

#include <algorithm>
#include <set>

#include "formats/tflite/node.h"
#include "formats/tflite/quantization.h"
#include "formats/tflite/sparsity.h"

namespace weft {
namespace tflite {
namespace {

template <class T>
using Tables = flatbuffers::Vector<flatbuffers::Offset<T>>;

template <class T>
uint32_t CountOf(const Tables<T>* tables) {
  return tables != nullptr ? tables->size() : 0;
}

template <class T>
const T& At(const Tables<T>* tables, int64_t index, const char* what) {
  Require(index >= 0 && index < CountOf(tables), "there is no ", what, " ", index);
  return *tables->Get(static_cast<uint32_t>(index));
}

std::vector<std::span<const Lowering>> LoweringTables() {
  return {ImageLowerings(), LogicLowerings(), MathLowerings(), ShapeLowerings()};
}

const Lowering* FindLowering(std::string_view name) {
  for (const std::span<const Lowering> lowerings : LoweringTables()) {
    const auto found = std::ranges::find(lowerings, name, &Lowering::name);
    if (found != lowerings.end()) return &*found;
  }
  return nullptr;
}

std::string NameOf(const TensorEntry& tensor) { return flatbuffers::GetString(tensor.name()); }

std::optional<DataType> TypeOf(const TensorEntry& tensor) {
  using enum DataType;
  static constexpr std::optional<DataType> kTypes[] = {Float32, Float16, Int32, Uint8,  Int64, {}, Bool,   Int16, {},
                                                       Int8,    Float64, {},    Uint64, {},    {}, Uint32, Uint16};
  return tensor.type() < std::size(kTypes) ? kTypes[tensor.type()] : std::nullopt;
}

/// Null if we can read the tensor.
const char* UnsupportedKindOf(const TensorEntry& tensor) {
  const std::optional<DataType> type = TypeOf(tensor);
  if (!type) return "string, complex, resource, bfloat16 or narrower than 8 bits";
  if (tensor.quantization() != nullptr && tensor.quantization()->details_kind() != 0) return "quantized in blocks";
  if (tensor.is_variable()) return "variable";
  return tensor.external_buffer() != 0 ? "stored in another file" : nullptr;
}

TensorInfo InfoOf(const TensorEntry& tensor) {
  const TensorInfo info{.shape = ToInts(tensor.shape()), .type = TypeOf(tensor).value_or(DataType::Float32)};
  Require(info.IsFixed(), "the tensor '", NameOf(tensor), "' has a negative size: ", info.shape);
  return info;
}

class Reader {
 public:
  Reader(std::span<const std::byte> file, const ParseOptions& options)
      : file_(file),
        options_(&options),
        model_(GetModel(file.data())),
        graph_(&At(model_->graphs(), 0, "graph")),
        values_(CountOf(graph_->tensors())) {}

  Network Read() {
    RefuseUnsupported();
    BindingId id = 0;
    std::set<std::string> names;
    // A repeated name is dropped, which leaves that tensor to be addressed by its binding id.
    const auto keyOf = [&](int64_t index) {
      const std::string name = NameOf(TensorAt(index));
      return names.insert(name).second ? name : std::string();
    };
    for (const int64_t index : ToInts(graph_->inputs())) {
      Define(index, network_.AddInputLayer(id++, InfoOf(TensorAt(index)), keyOf(index))->GetOutputSlot());
    }
    for (uint32_t i = 0; i < CountOf(graph_->operators()); ++i) AddOperator(*graph_->operators()->Get(i));
    id = 0;
    names.clear();
    for (const int64_t index : ToInts(graph_->outputs())) network_.AddOutputLayer(id++, ValueAt(index), keyOf(index));
    Require(id > 0, "it has no outputs");
    return std::move(network_);
  }

 private:
  const TensorEntry& TensorAt(int64_t index) const { return At(graph_->tensors(), index, "tensor"); }

  /// Null where an operator leaves an input out.
  std::vector<const TensorEntry*> TensorsAt(const Ints& indices) const {
    std::vector<const TensorEntry*> tensors;
    for (const int64_t index : indices) tensors.push_back(index != -1 ? &TensorAt(index) : nullptr);
    return tensors;
  }

  std::string KindOf(const Operator& entry) const {
    return NameOf(At(model_->operator_codes(), entry.code_index(), "operator code"));
  }

  void RefuseUnsupported() const {
    std::set<std::string> operators;
    for (uint32_t i = 0; i < CountOf(graph_->operators()); ++i) {
      const std::string kind = KindOf(*graph_->operators()->Get(i));
      if (FindLowering(kind) == nullptr && !options_->FindCustomOperator(kind)) operators.insert(kind);
    }
    std::vector<std::string> faults;
    if (!operators.empty()) faults.push_back("the operators " + Join({operators.begin(), operators.end()}));
    std::set<const char*> kinds = {nullptr};
    for (int64_t i = 0; i < std::ssize(values_); ++i) {
      const char* kind = UnsupportedKindOf(TensorAt(i));
      if (kinds.insert(kind).second)
        faults.push_back(Text("tensors that are ", kind, ", such as '", NameOf(TensorAt(i)), "'"));
    }
    if (!faults.empty())
      Fail(ErrorCode::Unsupported, "the TFLite model uses what is not supported: ", Join(faults, "; "));
  }

  std::span<const std::byte> BytesOf(const TensorEntry& tensor) const {
    if (tensor.buffer() == 0) return {};
    const Buffer& buffer = At(model_->buffers(), tensor.buffer(), "buffer");
    if (buffer.data() != nullptr && !buffer.data()->empty()) {
      return std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size()));
    }
    if (buffer.offset() <= 1) return {};
    Require(buffer.offset() <= file_.size() && buffer.size() <= file_.size() - buffer.offset(),
            "the data of the tensor '", NameOf(tensor), "' lies past the end of the file");
    return file_.subspan(static_cast<size_t>(buffer.offset()), static_cast<size_t>(buffer.size()));
  }

  void Define(int64_t index, OutputSlot& slot) {
    slot.name = NameOf(TensorAt(index));
    Require(std::exchange(values_[static_cast<size_t>(index)], &slot) == nullptr, "the tensor '", slot.name,
            "' is written twice, or read before it is written");
    if (slot.GetLayer().GetType() != LayerType::Constant) DeclareQuantization(slot, TensorAt(index));
  }

  /// Adds a constant when it is first read.
  Value ValueAt(int64_t index) {
    const TensorEntry& tensor = TensorAt(index);
    if (Value value = values_[static_cast<size_t>(index)]) return value;
    const TensorInfo info = InfoOf(tensor);
    const std::span<const std::byte> bytes = BytesOf(tensor);
    const bool isSparse = tensor.sparsity() != nullptr;
    Require(isSparse || bytes.size() == info.ByteCount(), "no operator has written the tensor '", NameOf(tensor), "', ",
            info, ", and the file holds ", bytes.size(), " bytes for it");
    Value constant = Builder(network_, NameOf(tensor))
                         .Constant(isSparse ? Densify(tensor, info, bytes) : Tensor::CopyOf(info, bytes));
    constant->GetLayer().isAuxiliary = false;
    Define(index, *constant);
    return constant;
  }

  std::vector<Value> Lower(const Node& node, const std::string& kind) const {
    if (const Lowering* lowering = FindLowering(kind)) {
      return lowering->lowerOne != nullptr ? std::vector{lowering->lowerOne(node)} : lowering->lowerMany(node);
    }
    const std::span<const std::byte> bytes = node.CustomOptions();
    CustomDescriptor custom{.name = kind,
                            .outputCount = std::ssize(node.outputInfos),
                            .implementation = options_->FindCustomOperator(kind)};
    custom.attributes["options"] = Tensor::CopyOf({.shape = {std::ssize(bytes)}, .type = DataType::Uint8}, bytes);
    return OutputsOf(node.AddLayer(custom, {node.inputs.begin(), node.inputs.end()}));
  }

  void AddOperator(const Operator& entry) {
    const std::string kind = KindOf(entry);
    const Ints outputs = ToInts(entry.outputs());
    Require(!outputs.empty(), "an operator ", kind, " has no outputs");
    const std::string name = NameOf(TensorAt(outputs.front()));
    try {
      Node node(Builder(network_, name), entry);
      for (const int64_t index : ToInts(entry.inputs())) node.inputs.push_back(index != -1 ? ValueAt(index) : nullptr);
      for (const int64_t index : outputs) node.outputInfos.push_back(InfoOf(TensorAt(index)));
      if (FindLowering(kind) != nullptr)
        DequantizeOperands(node, kind, TensorsAt(ToInts(entry.inputs())), TensorsAt(outputs));
      std::vector<Value> results = Lower(node, kind);
      Require(results.size() == outputs.size(), "it must have ", results.size(), " outputs, but has ", outputs.size());
      for (size_t i = 0; i < results.size(); ++i) {
        const DataType type = InfoOf(TensorAt(outputs[i])).type;
        results[i] = QuantizeResult(node, results[i], TensorAt(outputs[i]), type);
        Require(results[i]->GetTensorInfo().type == type, "output ", i, " is declared as ", type, ", but comes out as ",
                results[i]->GetTensorInfo());
        // An operator that changes nothing still gets a layer, to carry its name.
        const bool isInput = std::ranges::count(node.inputs, results[i]) > 0;
        OutputSlot& slot = isInput ? *node.Add(CastDescriptor{type}, {results[i]}) : *results[i];
        Define(outputs[i], slot);
        slot.GetLayer().isAuxiliary = false;
        if (slot.GetIndex() == 0) slot.GetLayer().SetName(slot.name);
      }
    } catch (const Error& error) {
      Fail(error.Code(), "operator '", name, "' (", kind, "): ", error.what());
    }
  }

  std::span<const std::byte> file_;
  const ParseOptions* options_;
  const Model* model_;
  const Graph* graph_;
  /// For each tensor of the graph, null until it is defined.
  std::vector<Value> values_;
  Network network_;
};

}  // namespace
}  // namespace tflite

bool IsTfLite(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && tflite::ModelBufferHasIdentifier(bytes.data());
}

std::vector<std::string_view> ListTfLiteOperators() {
  std::vector<std::string_view> names;
  for (const std::span<const tflite::Lowering> table : tflite::LoweringTables()) {
    for (const tflite::Lowering& lowering : table) names.push_back(lowering.name);
  }
  return names;
}

Network ReadTfLite(std::span<const std::byte> bytes, const ParseOptions& options) {
  // FlatBuffers reads numbers in place, so it needs them aligned.
  std::vector<std::byte> aligned;
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) {
    aligned.assign(bytes.begin(), bytes.end());
    bytes = aligned;
  }
  try {
    const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), size);
    Require(tflite::VerifyModelBuffer(verifier), "its ", bytes.size(), " bytes are damaged or cut short");
    constexpr uint32_t kVersion = 3;
    const uint32_t version = tflite::GetModel(bytes.data())->version();
    Require(version == kVersion, "its version must be ", kVersion, ", but is ", version);
    return tflite::Reader(bytes, options).Read();
  } catch (const Error& error) {
    if (error.Code() == ErrorCode::InvalidNetwork || error.Code() == ErrorCode::InvalidArgument ||
        error.Code() == ErrorCode::InvalidInput) {
      Fail(ErrorCode::InvalidModel, "the TFLite model is not valid: ", error.what());
    }
    throw;
  }
}

}  // namespace weft
