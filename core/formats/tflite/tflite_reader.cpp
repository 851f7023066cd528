#include "formats/tflite/tflite_reader.h"

#include <algorithm>
#include <set>

#include "formats/tflite/graph_reader.h"

// Chooses the graph, and gives the network its inputs and outputs.
namespace weft {
namespace tflite {
namespace {

/// The caller's fault, and not the file's.
struct BadOption : Error {
  explicit BadOption(const std::string& message) : Error(ErrorCode::InvalidArgument, message) {}
};

const Signature& FindSignature(File& file, const std::string& key) {
  const Tables<Signature>* signatures = file.Root().signatures();
  std::vector<std::string> keys;
  for (uint32_t i = 0; i < CountOf(signatures); ++i) {
    if (keys.emplace_back(file.ReadText(signatures->Get(i)->key())) == key) return *signatures->Get(i);
  }
  throw BadOption(Text("the model has no signature '", key, "'", keys.empty() ? "" : ", only ", Join(keys)));
}

/// What a run calls each tensor: by the signature's name, or else by its own. A repeated name is dropped, which leaves
/// that tensor to be addressed by its binding id.
std::vector<std::string> KeysOf(File& file, const GraphReader& reader, const Ints& indices, const Tables<Port>* ports) {
  file.expansion.ChargeBytes(CountOf(ports), indices.size());
  std::set<std::string> taken;
  std::vector<std::string> keys;
  for (const int64_t index : indices) {
    std::string& key = keys.emplace_back();
    const auto take = [&](const flatbuffers::String* name) {
      const auto [entry, isNew] = taken.insert(file.ReadText(name));
      if (isNew) key = *entry;
      return isNew;
    };
    bool isNamed = false;
    for (uint32_t i = 0; i < CountOf(ports) && !isNamed; ++i) {
      isNamed = ports->Get(i)->tensor() == index && take(ports->Get(i)->name());
    }
    if (!isNamed) take(reader.TensorAt(index).name());
  }
  return keys;
}

TensorInfo InputInfoOf(const TensorEntry& tensor, const std::string& key, const ParseOptions& options) {
  TensorInfo info = InfoOf(tensor);
  const auto chosen = options.inputShapes.find(key);
  if (chosen == options.inputShapes.end()) return info;
  const Shape allowed = tensor.shape_signature() != nullptr ? ToInts(tensor.shape_signature()) : info.shape;
  const auto fits = [](int64_t size, int64_t bound) { return size == bound || (bound == kOpen && size >= 0); };
  if (!std::ranges::equal(chosen->second, allowed, fits)) {
    throw BadOption(Text("the input '", key, "' must be ", allowed, ", but inputShapes gives ", chosen->second));
  }
  info.shape = chosen->second;
  return info;
}

Network ReadMainGraph(File& file, const ParseOptions& options) {
  const Signature* signature = options.signature ? &FindSignature(file, *options.signature) : nullptr;
  Network network;
  const int64_t graph = signature != nullptr ? signature->graph() : 0;
  GraphReader reader(file, options, graph, network);

  const Ints& inputs = reader.Inputs();
  std::vector<std::string> keys = KeysOf(file, reader, inputs, signature != nullptr ? signature->inputs() : nullptr);
  for (const auto& [name, shape] : options.inputShapes) {
    if (std::ranges::count(keys, name) == 0) {
      throw BadOption(Text("inputShapes names '", name, "', but the inputs are ", Join(keys)));
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo info = InputInfoOf(reader.TensorAt(inputs[i]), keys[i], options);
    reader.Define(inputs[i], network.AddInputLayer(static_cast<BindingId>(i), info, keys[i])->GetOutputSlot());
  }

  if (file.rare) file.rare->BeginMainGraph(file, options, reader, graph, network);
  reader.AddOperators();

  const Ints& outputs = reader.Outputs();
  Require(!outputs.empty(), "it has no outputs");
  keys = KeysOf(file, reader, outputs, signature != nullptr ? signature->outputs() : nullptr);
  for (size_t i = 0; i < outputs.size(); ++i) {
    network.AddOutputLayer(static_cast<BindingId>(i), reader.ValueAt(outputs[i]), keys[i]);
  }
  for (const auto& [index, variable] : reader.Variables())
    network.AddOutputLayer(static_cast<BindingId>(std::ssize(outputs) + index), variable.latest,
                           "present" + variable.suffix);
  if (file.rare) file.rare->EndMainGraph(network);
  return network;
}

}  // namespace
}  // namespace tflite

bool IsTfLite(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && tflite::ModelBufferHasIdentifier(bytes.data());
}

Network ReadTfLite(std::span<const std::byte> bytes, const ParseOptions& options) {
  try {
    tflite::File file(bytes);
    return tflite::ReadMainGraph(file, options);
  } catch (const tflite::BadOption&) {
    throw;
  } catch (const UnsupportedOperators&) {
    throw;
  } catch (const Error& error) {
    common::BlameFile("TFLite", error);
  }
}

}  // namespace weft
