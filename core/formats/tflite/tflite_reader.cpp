#include "formats/tflite/tflite_reader.h"

#include <algorithm>
#include <map>
#include <set>

#include "formats/common/bounds.h"
#include "formats/common/flat_buffer.h"
#include "formats/tflite/node.h"
#include "formats/tflite/quantization.h"
#include "formats/tflite/sparsity.h"
#include "layers/control_flow.h"

namespace weft {
namespace tflite {
namespace {

using common::CountOf;
using common::Tables;

template <class T>
const T& At(const Tables<T>* tables, int64_t index, const char* what) {
  Require(index >= 0 && index < CountOf(tables), "there is no ", what, " ", index);
  return *tables->Get(static_cast<uint32_t>(index));
}

std::vector<std::span<const Lowering>> LoweringTables() {
  return {ControlFlowLowerings(), DetectionLowerings(), ImageLowerings(), LogicLowerings(),
          MathLowerings(),        SequenceLowerings(),  ShapeLowerings()};
}

const Lowering* FindLowering(std::string_view name) {
  for (const std::span<const Lowering> lowerings : LoweringTables()) {
    const auto found = std::ranges::find(lowerings, name, &Lowering::name);
    if (found != lowerings.end()) return &*found;
  }
  return nullptr;
}

std::string NameOf(const TensorEntry& tensor) { return flatbuffers::GetString(tensor.name()); }

bool IsComplex(const TensorEntry& tensor) {
  constexpr uint8_t kComplex64 = 8;
  return tensor.type() == kComplex64;
}

/// Null if we can read the tensor.
const char* UnsupportedKindOf(const TensorEntry& tensor) {
  const std::optional<DataType> type = TypeOf(tensor);
  if (!type) return "string, complex128, resource, variant, bfloat16, float8 or narrower than 8 bits";
  if (tensor.quantization() != nullptr && tensor.quantization()->details_kind() != 0)
    return "quantized in blocks, along several axes or in a custom way";
  return tensor.external_buffer() != 0 ? "stored in another file" : nullptr;
}

TensorInfo InfoOf(const TensorEntry& tensor) {
  const TensorInfo info{.shape = ToInts(tensor.shape()), .type = TypeOf(tensor).value_or(DataType::Float32)};
  Require(info.IsFixed(), "the tensor '", NameOf(tensor), "' has a negative size: ", info.shape);
  return info;
}

/// The caller's fault, and not the file's.
struct BadOption : Error {
  explicit BadOption(const std::string& message) : Error(ErrorCode::InvalidArgument, message) {}
};

const Signature& FindSignature(const Model& model, const std::string& key) {
  std::vector<std::string> keys;
  for (uint32_t i = 0; i < CountOf(model.signatures()); ++i) {
    keys.push_back(flatbuffers::GetString(model.signatures()->Get(i)->key()));
    if (keys.back() == key) return *model.signatures()->Get(i);
  }
  throw BadOption(Text("the model has no signature '", key, "'", keys.empty() ? "" : ", only ", Join(keys)));
}

/// Reads one graph into a network.
class Reader : public Graphs {
 public:
  Reader(std::span<const std::byte> file, const ParseOptions& options, int64_t graph, Network& network,
         const Reader* caller = nullptr)
      : file_(file),
        options_(&options),
        model_(GetModel(file.data())),
        graph_(&At(model_->graphs(), graph, "graph")),
        values_(CountOf(graph_->tensors())),
        network_(&network),
        main_(caller != nullptr ? caller->main_ : this),
        depth_(caller != nullptr ? caller->depth_ + 1 : 0),
        expansion_(file.size()) {
    CheckSubgraphDepth(depth_);
    main_->expansion_.Charge(1 + CountOf(graph_->operators()) + values_.size());
    RefuseUnsupported();
  }

  void ReadAsMain(const Signature* signature) {
    BindingId id = 0;
    std::set<std::string> names;
    const Tables<Port>* ports = signature != nullptr ? signature->inputs() : nullptr;
    // A repeated name is dropped, which leaves that tensor to be addressed by its binding id.
    const auto keyOf = [&](int64_t index) {
      RequireReal(index);
      for (uint32_t i = 0; i < CountOf(ports); ++i) {
        const std::string name = flatbuffers::GetString(ports->Get(i)->name());
        if (ports->Get(i)->tensor() == index && names.insert(name).second) return name;
      }
      const std::string name = NameOf(TensorAt(index));
      return names.insert(name).second ? name : std::string();
    };
    for (const int64_t index : ToInts(graph_->inputs())) {
      const std::string key = keyOf(index);
      Define(index, network_->AddInputLayer(id++, InputInfoOf(TensorAt(index), key), key)->GetOutputSlot());
    }
    for (const auto& [name, shape] : options_->inputShapes) {
      if (!names.contains(name))
        throw BadOption(
            Text("inputShapes names '", name, "', but the inputs are ", Join({names.begin(), names.end()})));
    }
    AddOperators();
    id = 0;
    names.clear();
    ports = signature != nullptr ? signature->outputs() : nullptr;
    for (const int64_t index : ToInts(graph_->outputs())) network_->AddOutputLayer(id++, ValueAt(index), keyOf(index));
    Require(id > 0, "it has no outputs");
  }

  std::vector<Value> Inline(int64_t graph, Network* network, const std::vector<Value>& arguments) const override {
    Reader callee(file_, *options_, graph, network != nullptr ? *network : *network_, this);
    const Ints inputs = ToInts(callee.graph_->inputs());
    Require(inputs.size() == arguments.size(), "graph ", graph, " has ", inputs.size(), " inputs, but is given ",
            arguments.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      callee.RequireReal(inputs[i]);
      callee.values_[static_cast<size_t>(inputs[i])] = arguments[i];
    }
    callee.AddOperators();
    std::vector<Value> results;
    for (const int64_t index : ToInts(callee.graph_->outputs())) {
      callee.RequireReal(index);
      results.push_back(callee.ValueAt(index));
    }
    return results;
  }

  bool PassesOn(int64_t graph, size_t position) const override {
    const Graph& callee = At(model_->graphs(), graph, "graph");
    const Ints inputs = ToInts(callee.inputs());
    const Ints outputs = ToInts(callee.outputs());
    return position < std::min(inputs.size(), outputs.size()) && inputs[position] == outputs[position];
  }

 private:
  void AddOperators() {
    for (uint32_t i = 0; i < CountOf(graph_->operators()); ++i) AddOperator(*graph_->operators()->Get(i));
  }

  TensorInfo InputInfoOf(const TensorEntry& tensor, const std::string& key) const {
    TensorInfo info = InfoOf(tensor);
    const auto chosen = options_->inputShapes.find(key);
    if (chosen == options_->inputShapes.end()) return info;
    const Shape allowed = tensor.shape_signature() != nullptr ? ToInts(tensor.shape_signature()) : info.shape;
    const auto fits = [](int64_t size, int64_t bound) { return size == bound || (bound == kOpen && size >= 0); };
    if (!std::ranges::equal(chosen->second, allowed, fits)) {
      throw BadOption(Text("the input '", key, "' must be ", allowed, ", but inputShapes gives ", chosen->second));
    }
    info.shape = chosen->second;
    return info;
  }

  void RequireReal(int64_t index) const {
    if (IsComplex(TensorAt(index))) {
      Fail(ErrorCode::Unsupported, "the tensor '", NameOf(TensorAt(index)),
           "' is complex, which is not supported here");
    }
  }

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
    return BytesAt(buffer.data(), buffer.offset(), buffer.size(), Text("the tensor '", NameOf(tensor), "'"));
  }

  /// Bytes are either in the FlatBuffer or after it.
  std::span<const std::byte> BytesAt(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size,
                                     std::string_view owner) const {
    if (inside != nullptr && !inside->empty()) return std::as_bytes(std::span(inside->data(), inside->size()));
    if (offset <= 1) return {};
    Require(offset <= file_.size() && size <= file_.size() - offset, "the data of ", owner,
            " lies past the end of the file");
    return file_.subspan(static_cast<size_t>(offset), static_cast<size_t>(size));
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
    RequireReal(index);
    if (tensor.is_variable()) Fail(ErrorCode::Unsupported, "the tensor '", NameOf(tensor), "' is a variable");
    const TensorInfo info = InfoOf(tensor);
    const std::span<const std::byte> bytes = BytesOf(tensor);
    const bool isSparse = tensor.sparsity() != nullptr;
    Require(isSparse || bytes.size() == info.ByteCount(), "no operator has written the tensor '", NameOf(tensor), "', ",
            info, ", and the file holds ", bytes.size(), " bytes for it");
    Value constant = Builder(*network_, NameOf(tensor))
                         .Constant(isSparse ? Densify(tensor, info, bytes) : Tensor::CopyOf(info, bytes));
    constant->GetLayer().isAuxiliary = false;
    Define(index, *constant);
    return constant;
  }

  std::vector<Value> Lower(const Node& node, const std::string& kind) const {
    if (const Lowering* lowering = FindLowering(kind)) {
      return lowering->lowerOne != nullptr ? std::vector{lowering->lowerOne(node)} : lowering->lowerMany(node);
    }
    const std::span<const std::byte> bytes = node.customOptions;
    CustomDescriptor custom{.name = kind,
                            .outputCount = std::ssize(node.outputInfos),
                            .implementation = options_->FindCustomOperator(kind)};
    custom.attributes["options"] = Tensor::CopyOf({.shape = {std::ssize(bytes)}, .type = DataType::Uint8}, bytes);
    return OutputsOf(node.AddLayer(custom, {node.inputs.begin(), node.inputs.end()}));
  }

  /// A complex tensor is kept as two real ones. Returns the real parts.
  std::vector<Value> LowerParts(Node node, const std::string& kind, const Ints& inputs, const Ints& outputs) {
    std::vector<Value> imaginary = node.inputs;
    const bool onlyMoves = std::ranges::count(ShapeLowerings(), kind, &Lowering::name) > 0;
    const bool takesParts = kind == "COMPLEX_ABS" || kind == "REAL" || kind == "IMAG";
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i] == nullptr || !IsComplex(TensorAt(inputs[i]))) continue;
      if (!onlyMoves && !takesParts) RequireReal(inputs[i]);
      imaginary[i] = imaginaryParts_[inputs[i]];
    }
    if (takesParts && imaginary != node.inputs) node.inputs = {node.inputs[0], imaginary[0]};
    std::vector<Value> results = Lower(node, kind);
    if (kind == "RFFT2D") {
      imaginaryParts_[outputs[0]] = results.back();
      results.pop_back();
    } else if (onlyMoves && imaginary != node.inputs) {
      node.inputs = imaginary;
      imaginary = Lower(node, kind);
      for (size_t i = 0; i < std::min(outputs.size(), imaginary.size()); ++i)
        imaginaryParts_[outputs[i]] = imaginary[i];
    } else {
      for (const int64_t index : outputs) RequireReal(index);
    }
    return results;
  }

  void AddOperator(const Operator& entry) {
    const std::string kind = KindOf(entry);
    const Ints outputs = ToInts(entry.outputs());
    Require(!outputs.empty(), "an operator ", kind, " has no outputs");
    const std::string name = NameOf(TensorAt(outputs.front()));
    try {
      Node node(Composer(*network_, name), entry);
      node.graphs = this;
      node.customOptions = BytesAt(entry.custom_options(), entry.custom_offset(), entry.custom_size(), "its options");
      node.inputTensors = TensorsAt(ToInts(entry.inputs()));
      for (const int64_t index : ToInts(entry.inputs())) {
        const bool isAbsent = index == -1 || (TensorAt(index).is_variable() && kind == "UNIDIRECTIONAL_SEQUENCE_LSTM");
        node.inputs.push_back(isAbsent ? nullptr : ValueAt(index));
      }
      for (const int64_t index : outputs) node.outputInfos.push_back(InfoOf(TensorAt(index)));
      if (FindLowering(kind) != nullptr) DequantizeOperands(node, kind, node.inputTensors, TensorsAt(outputs));
      std::vector<Value> results = LowerParts(node, kind, ToInts(entry.inputs()), outputs);
      Require(results.size() == outputs.size(), "it must have ", results.size(), " outputs, but has ", outputs.size());
      for (size_t i = 0; i < results.size(); ++i) {
        const DataType type = InfoOf(TensorAt(outputs[i])).type;
        results[i] = QuantizeResult(node, results[i], TensorAt(outputs[i]), type);
        Require(results[i]->GetTensorInfo().type == type, "output ", i, " is declared as ", type, ", but comes out as ",
                results[i]->GetTensorInfo());
        // An operator that changes nothing still gets a layer, to carry its name.
        const bool isInput = std::ranges::count(node.inputs, results[i]) > 0;
        OutputSlot& slot = isInput ? *node.Add(CastDescriptor{type}, results[i]) : *results[i];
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
  std::map<int64_t, Value> imaginaryParts_;
  Network* network_;
  const Reader* main_;
  int depth_;
  /// Only the main graph's is used.
  mutable common::Expansion expansion_;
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
  const common::FlatBuffer file(bytes);
  try {
    Require(file.Passes(tflite::VerifyModelBuffer), "its ", bytes.size(), " bytes are damaged or cut short");
    constexpr uint32_t kVersion = 3;
    const tflite::Model& model = *tflite::GetModel(file.bytes.data());
    Require(model.version() == kVersion, "its version must be ", kVersion, ", but is ", model.version());
    const tflite::Signature* signature =
        options.signature ? &tflite::FindSignature(model, *options.signature) : nullptr;
    Network network;
    tflite::Reader(file.bytes, options, signature != nullptr ? signature->graph() : 0, network).ReadAsMain(signature);
    return network;
  } catch (const tflite::BadOption&) {
    throw;
  } catch (const Error& error) {
    common::BlameFile("TFLite", error);
  }
}

}  // namespace weft
