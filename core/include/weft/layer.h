#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/descriptor.h"

namespace weft {

class Layer;
class OutputSlot;

using LayerGuid = int64_t;

/// A layer of a network as it was written, for the optimized layers that stand for it.
struct LayerOrigin {
  LayerGuid guid;
  std::string name;
  /// Whether a reader added it only to change a layout or a number format.
  bool isWrapper = false;
  /// The written layer that took over its work, if one did.
  std::optional<LayerGuid> heir;
};

/// A tensor of a network as it was written, as the debug callback names it.
struct TensorOrigin {
  LayerGuid layerGuid;
  size_t slotIndex;
  DataType type;
  /// Whether the optimized tensor holds its values in another layout or number format.
  bool isConverted = false;
};

class InputSlot {
 public:
  InputSlot(Layer& layer, size_t index) : layer_(&layer), index_(index) {}

  Layer& GetLayer() const { return *layer_; }
  size_t GetIndex() const { return index_; }
  /// Null while nothing is connected.
  OutputSlot* GetConnection() const { return connection_; }
  void Disconnect();

 private:
  friend class OutputSlot;

  Layer* layer_;
  size_t index_;
  OutputSlot* connection_ = nullptr;
};

class OutputSlot {
 public:
  OutputSlot(Layer& layer, size_t index) : layer_(&layer), index_(index) {}

  Layer& GetLayer() const { return *layer_; }
  size_t GetIndex() const { return index_; }

  void Connect(InputSlot& input);
  const std::vector<InputSlot*>& GetConnections() const { return connections_; }
  /// Makes all that reads this slot read the other one.
  void MoveConnectionsTo(OutputSlot& other);

  /// Needed on an Input layer. Anywhere else it is checked against what shape inference finds.
  void SetTensorInfo(TensorInfo info);
  const std::optional<TensorInfo>& GetDeclaredTensorInfo() const { return declared_; }
  /// What was last declared or inferred.
  const TensorInfo& GetTensorInfo() const { return known.info; }

  /// What a model file calls this tensor, if anything.
  std::string name;
  /// All that shape inference knows: the info, and the elements too if they are the same in every run.
  Tensor known = Tensor({.hasRank = false});
  /// The elements of a short list of integers of which only some are known, such as a shape with open dimensions.
  Ints partlyKnown;
  /// In an optimized network: the written tensor whose values it holds, if there is one.
  std::optional<TensorOrigin> origin;

 private:
  friend class InputSlot;

  Layer* layer_;
  size_t index_;
  std::vector<InputSlot*> connections_;
  std::optional<TensorInfo> declared_;
};

class Layer {
 public:
  /// Layers are made by a Network.
  Layer(const Descriptor& descriptor, std::string name, LayerGuid guid, int64_t networkId);
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;

  LayerType GetType() const { return descriptor_.Type(); }
  /// Unique in the process, and kept by the copy that Optimize makes.
  LayerGuid GetGuid() const { return guid_; }
  const std::string& GetName() const { return name_; }
  void SetName(std::string name) { name_ = std::move(name); }
  const Descriptor& GetDescriptor() const { return descriptor_; }
  /// The new one must be for the same type of layer, with as many outputs.
  void SetDescriptor(const Descriptor& descriptor);

  size_t GetNumInputSlots() const { return inputs_.size(); }
  size_t GetNumOutputSlots() const { return outputs_.size(); }
  /// A layer that takes any number of inputs grows to have the slot.
  InputSlot& GetInputSlot(size_t index);
  const InputSlot& GetInputSlot(size_t index) const;
  OutputSlot& GetOutputSlot(size_t index = 0) const;
  /// What is connected to an input slot, or null.
  OutputSlot* GetSource(size_t index) const;

  /// Set on layers that a reader or the optimizer added, which have no counterpart in what the user wrote.
  bool isAuxiliary = false;
  /// If it makes the result of an operator in a file: that operator's type, such as "BatchNormalization". Not saved.
  std::string operatorName;
  /// In an optimized network: the written layer whose name it has, and then the others whose work it does.
  std::vector<std::shared_ptr<LayerOrigin>> origins;

 private:
  friend class Network;
  friend class OutputSlot;

  Descriptor descriptor_;
  std::string name_;
  LayerGuid guid_;
  int64_t networkId_;
  std::vector<std::unique_ptr<InputSlot>> inputs_;
  std::vector<std::unique_ptr<OutputSlot>> outputs_;
};

}  // namespace weft
