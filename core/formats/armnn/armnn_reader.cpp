#include "formats/armnn/armnn_reader.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/armnn/node.h"
#include "formats/common/detection.h"
#include "formats/common/flat_buffer.h"
#include "graph/inference.h"
#include "graph/quantizing.h"

namespace weft {
namespace armnn {
namespace {

using common::CountOf;

const Binding* BindingOf(const AnyEntry& any) {
  if (any.entry_type() != Kind::Input && any.entry_type() != Kind::Output) return nullptr;
  return &Present(Present(static_cast<const BoundaryEntry*>(any.entry())).binding());
}

const Base& BaseOf(const AnyEntry& any) {
  // The verifier passes over a kind that it doesn't know.
  if (any.entry_type() == Kind::NONE || any.entry_type() > Kind::MAX) {
    Fail(ErrorCode::Unsupported, "the Arm NN layer type ", static_cast<int>(any.entry_type()), " is not supported");
  }
  const Binding* binding = BindingOf(any);
  return Present(binding != nullptr ? binding->base() : Present(static_cast<const PlainEntry*>(any.entry())).base());
}

Values Detect(const Node& node) {
  const auto& entry = node.Entry<DetectionEntry>();
  const auto& f = Present(entry.fields());
  const common::Detection detection{.maxDetections = f.max_detections(),
                                    .classesPerDetection = f.classes_per_detection(),
                                    .detectionsPerClass = f.detections_per_class(),
                                    .classes = f.classes(),
                                    .scoreThreshold = f.score_threshold(),
                                    .iouThreshold = f.iou_threshold(),
                                    .isPerClass = f.is_per_class(),
                                    .scales = {f.scale_y(), f.scale_x(), f.scale_h(), f.scale_w()}};
  return common::Detect(node, detection, node.Input(0), node.Input(1), node.ToFloat(node.Load(entry.anchors())));
}

Values Lower(const Node& node) {
  if (node.kind == Kind::DetectionPostProcess) return Detect(node);
  if (Value result = LowerMathLayer(node)) return {result};
  if (Value result = LowerImageLayer(node)) return {result};
  Values results = LowerShapeLayer(node);
  if (results.empty()) results = LowerRecurrentLayer(node);
  if (results.empty()) Fail(ErrorCode::Unsupported, "this type of layer is not supported");
  return results;
}

/// Arm NN has [1] where we have a scalar, and lets a model add or drop other axes of size 1.
Value FitShape(const Node& node, Value value, const TensorInfo& declared) {
  const TensorInfo& found = value->GetTensorInfo();
  if (!declared.IsFixed() || !found.IsFixed() || found.shape == declared.shape) return value;
  const auto essence = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  Require(essence(found.shape) == essence(declared.shape), "an output is declared as ", declared, ", but comes out as ",
          found);
  return node.Reshape(value, declared.shape);
}

Value FitType(const Node& node, Value value, const TensorInfo& declared, const std::string& name) {
  if (common::TypeOf(value) == declared.type || !IsQuantized(declared.type)) return node.Cast(value, declared.type);
  return common::Convert(node, QuantizeDescriptor{declared.type}, node.Cast(value, DataType::Float32), declared, name);
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> file)
      : graph_(GetGraph(file.data())),
        expansion_(file.size()),
        verifier_(common::VerifierFor(file)),
        outputs_(CountOf(graph_->layers())) {}

  Network Read() {
    for (uint32_t i = 0; i < outputs_.size(); ++i) {
      const uint32_t index = BaseOf(EntryAt(i)).index();
      Require(positions_.emplace(index, i).second, "two layers have the index ", index);
    }
    for (const uint32_t position : FindOrder()) AddLayer(position);
    Require(hasOutput_, "it has no outputs");
    CheckBindings(network_);
    return std::move(network_);
  }

 private:
  const AnyEntry& EntryAt(uint32_t position) const { return *graph_->layers()->Get(position); }

  uint32_t SourceOf(const Inlet& inlet) const {
    const auto found = positions_.find(Present(inlet.connection()).layer());
    Require(found != positions_.end(), "there is no layer ", inlet.connection()->layer());
    return found->second;
  }

  /// A file may list a layer before those that feed it.
  std::vector<uint32_t> FindOrder() const {
    std::vector<std::vector<uint32_t>> consumers(outputs_.size());
    std::vector<uint32_t> waiting(outputs_.size());
    std::vector<uint32_t> order;
    for (uint32_t i = 0; i < outputs_.size(); ++i) {
      const auto* inlets = BaseOf(EntryAt(i)).inputs();
      waiting[i] = CountOf(inlets);
      for (uint32_t k = 0; k < waiting[i]; ++k) consumers[SourceOf(*inlets->Get(k))].push_back(i);
      if (waiting[i] == 0) order.push_back(i);
    }
    for (size_t next = 0; next < order.size(); ++next) {
      for (const uint32_t consumer : consumers[order[next]]) {
        if (--waiting[consumer] == 0) order.push_back(consumer);
      }
    }
    Require(order.size() == outputs_.size(), "its layers form a cycle");
    // The outputs keep the file's order.
    std::erase_if(order, [&](uint32_t i) { return EntryAt(i).entry_type() == Kind::Output; });
    for (uint32_t i = 0; i < outputs_.size(); ++i) {
      if (EntryAt(i).entry_type() == Kind::Output) order.push_back(i);
    }
    return order;
  }

  void ReadSlots(Node& node, const Base& base) const {
    node.inputs.resize(CountOf(base.inputs()));
    for (uint32_t i = 0; i < node.inputs.size(); ++i) {
      const Inlet& inlet = *base.inputs()->Get(i);
      const std::vector<Stored>& sources = outputs_[SourceOf(inlet)];
      Require(inlet.index() < node.inputs.size() && node.inputs[inlet.index()].value == nullptr &&
                  inlet.connection()->slot() < sources.size(),
              "input ", inlet.index(), " is wrongly connected");
      Stored& input = node.inputs[inlet.index()] = sources[inlet.connection()->slot()];
      node.Charge(input.info);
      if (!inlet.is_overridden()) continue;
      input.info = node.InfoOf(inlet.info());
      if (input.info.hasRank) input.value = node.Reshape(input.value, input.info.shape);
    }
    for (uint32_t i = 0; i < CountOf(base.outputs()); ++i) {
      Require(base.outputs()->Get(i)->index() == i, "its outputs are out of order");
      TensorInfo& info = node.outputInfos.emplace_back(node.InfoOf(base.outputs()->Get(i)->info()));
      // Arm NN overrules the file here.
      if (node.kind == Kind::Softmax && info.type == DataType::Uint8) info.quantization = {{1.0 / 256}, {0}};
    }
    Require(node.outputInfos.empty() == (node.kind == Kind::Output), "it has the wrong number of outputs");
  }

  Stored Define(const Node& node, Value result, const TensorInfo& declared, const std::string& name, bool isShared) {
    Value value = FitType(node, FitShape(node, result, declared), declared, name);
    // A layer that changes nothing still gets one, to carry its name.
    if (value == result && isShared) value = node.Add(CastDescriptor{declared.type}, value);
    value->name = name;
    value->GetLayer().isAuxiliary = false;
    value->GetLayer().operatorName = EnumNameKind(node.kind);
    const Quantization& quantization = declared.quantization;
    if (IsQuantized(declared.type) && node.kind != Kind::Constant && AreUsableScales(quantization.scales)) {
      CheckQuantization(quantization, declared.type, name);
      DeclareQuantization(*value, quantization);
    }
    return {value, declared};
  }

  void AddLayer(uint32_t position) {
    const AnyEntry& any = EntryAt(position);
    const Base& base = BaseOf(any);
    const char* kind = EnumNameKind(any.entry_type());
    // Each layer that it becomes has its name.
    expansion_.ChargeBytes(CountOf(base.name()), CountOf(base.inputs()) + CountOf(base.outputs()));
    std::string name = flatbuffers::GetString(base.name());
    if (name.empty()) name = Text(kind, base.index());
    try {
      Node node(Composer(network_, name), any, expansion_, verifier_);
      node.hasOldDepthwiseWeights = graph_->versions() == nullptr || graph_->versions()->weights_layout() == 0;
      ReadSlots(node, base);
      if (node.kind == Kind::Output) {
        network_.AddOutputLayer(BindingOf(any)->id(), node.RawInput().value);
        hasOutput_ = true;
        return;
      }
      const TensorInfo& first = node.outputInfos[0];
      const TensorInfo plain{.shape = first.shape, .type = first.type, .hasRank = first.hasRank};
      const Values results =
          node.kind == Kind::Input ? OutputsOf(*network_.AddInputLayer(BindingOf(any)->id(), plain)) : Lower(node);
      Require(results.size() == node.outputInfos.size(), "it must have ", results.size(), " outputs");
      for (size_t i = 0; i < results.size(); ++i) {
        const bool isShared = node.kind != Kind::Constant && !results[i]->name.empty();
        outputs_[position].push_back(
            Define(node, results[i], node.outputInfos[i], i == 0 ? name : Text(name, ":", i), isShared));
      }
    } catch (const Error& error) {
      Fail(error.Code(), "layer '", name, "' (", kind, "): ", error.what());
    }
  }

  const Graph* graph_;
  common::Expansion expansion_;
  flatbuffers::Verifier verifier_;
  /// By the index that connections use.
  std::map<uint32_t, uint32_t> positions_;
  /// By position.
  std::vector<std::vector<Stored>> outputs_;
  bool hasOutput_ = false;
  Network network_;
};

}  // namespace
}  // namespace armnn

bool IsArmNn(std::span<const std::byte> bytes) {
  const common::FlatBuffer file(bytes);
  return file.Passes(armnn::VerifyGraphBuffer) && common::CountOf(armnn::GetGraph(file.bytes.data())->layers()) > 0;
}

Network ReadArmNn(std::span<const std::byte> bytes, const ParseOptions& /*options*/) {
  const common::FlatBuffer file(bytes);
  try {
    Require(IsArmNn(file.bytes), "its ", bytes.size(), " bytes are damaged or cut short");
    return armnn::Reader(file.bytes).Read();
  } catch (const Error& error) {
    common::BlameFile("Arm NN", error);
  }
}

}  // namespace weft
