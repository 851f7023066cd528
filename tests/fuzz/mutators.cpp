#include "mutators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/numbers.h"
#include "base/overloaded.h"
#include "exercise.h"
#include "formats/onnx/protobuf.h"
#include "formats/onnx/rare/rare_operators.h"
#include "graph/operation.h"
#include "weft/formats.h"

namespace weft::fuzz {
namespace {

template <class T>
void Overwrite(std::string& bytes, Dice& dice, T value) {
  if (bytes.size() < sizeof value) return;
  // Seeds hold many weights, so it looks for a place that holds a small integer.
  size_t at = 0;
  for (int tries = 0; tries < 4; ++tries) {
    at = dice.Below(bytes.size() / sizeof value) * sizeof value;
    if (bytes[at + (sizeof value / 2)] == 0) break;
  }
  std::memcpy(&bytes[at], &value, sizeof value);
}

struct Entry {
  uint32_t tag;
  std::variant<uint64_t, float, std::string> value;
};

/// Empty unless the bytes are a message.
std::vector<Entry> EntriesOf(const std::string& bytes) {
  using enum protozero::pbf_wire_type;
  std::vector<Entry> entries;
  try {
    for (protozero::pbf_reader reader(bytes); reader.next();) {
      if (reader.wire_type() == fixed64) return {};
      Entry& entry = entries.emplace_back(reader.tag());
      if (reader.wire_type() == varint) entry.value = reader.get_uint64();
      if (reader.wire_type() == fixed32) entry.value = reader.get_float();
      if (reader.wire_type() == length_delimited) entry.value = reader.get_string();
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return entries;
}

using Texts = std::vector<std::string>;

/// The names of the tensors that a model's nodes give, in subgraphs too.
void ListTensors(const std::string& bytes, Texts& names) {
  const std::vector<Entry> entries = EntriesOf(bytes);
  const bool isNode = std::ranges::count(entries, onnx::node_field::Operator, &Entry::tag) > 0;
  for (const Entry& entry : entries) {
    const auto* text = std::get_if<std::string>(&entry.value);
    if (text == nullptr) continue;
    if (isNode && entry.tag <= onnx::node_field::Outputs) {
      names.push_back(*text);
    } else {
      ListTensors(*text, names);
    }
  }
}

/// Without their domains, as a node names them.
Texts ListOperators() {
  Texts names;
  for (const auto& lowerings : {onnx::ListLowerings(), onnx::ListRareLowerings()}) {
    for (const onnx::Lowering* lowering : lowerings)
      names.emplace_back(lowering->name.substr(lowering->name.rfind('.') + 1));
  }
  return names;
}

/// Swaps an operator or a tensor for another, since a name that is changed in a byte is only refused.
bool SwapName(std::string& text, const Texts& tensors, Dice& dice) {
  static const Texts kOperators = ListOperators();
  for (const Texts* names : {&kOperators, &tensors}) {
    if (std::ranges::count(*names, text) == 0 || dice.Below(8) == 0) continue;
    text = (*names)[dice.Below(names->size())];
    return true;
  }
  return false;
}

void MutateText(std::string& text, Dice& dice) {
  if (dice.Below(4) == 0) {
    text.clear();
  } else {
    MutateNumber(text, dice);
  }
}

void MutateEntry(std::string& bytes, const Texts& tensors, Dice& dice) {
  if (SwapName(bytes, tensors, dice)) return;
  std::vector<Entry> entries = EntriesOf(bytes);
  if (entries.empty()) return MutateText(bytes, dice);
  // Of two fields, the longer has more in it to change.
  const auto lengthOf = [&](size_t i) {
    const auto* text = std::get_if<std::string>(&entries[i].value);
    return text != nullptr ? std::min<size_t>(text->size(), 24) : 4;
  };
  const size_t index = std::max({dice.Below(entries.size()), dice.Below(entries.size())},
                                [&](size_t a, size_t b) { return lengthOf(a) < lengthOf(b); });
  const auto place = entries.begin() + static_cast<ptrdiff_t>(index);
  const Entry other = entries[dice.Below(entries.size())];
  const size_t choice = dice.Below(32);
  if (choice == 0) {
    entries.erase(place);
  } else if (choice == 1) {
    entries.insert(place, other);
  } else if (choice == 2) {
    place->value = other.value;
  } else {
    std::visit(Overloaded{[&](uint64_t& value) { value = static_cast<uint64_t>(dice.Integer()); },
                          [&](float& value) { value = static_cast<float>(dice.Real()); },
                          [&](std::string& value) { MutateEntry(value, tensors, dice); }},
               place->value);
  }
  bytes.clear();
  protozero::pbf_writer writer(bytes);
  for (const Entry& entry : entries) {
    std::visit(Overloaded{[&](uint64_t value) { writer.add_uint64(entry.tag, value); },
                          [&](float value) { writer.add_float(entry.tag, value); },
                          [&](const std::string& value) { writer.add_string(entry.tag, value); }},
               entry.value);
  }
}

template <class T>
void MutateList(std::vector<T>& list, Dice& dice, T item) {
  const size_t choice = dice.Below(8);
  if (list.empty() || choice == 0) return list.push_back(item);
  if (choice == 1) return list.pop_back();
  if (choice == 2) return std::swap(list.front(), list[dice.Below(list.size())]);
  list[dice.Below(list.size())] = item;
}

void MutateInfo(TensorInfo& info, Dice& dice) {
  info.dimensionNames.clear();
  if (dice.Below(4) > 0) return MutateList(info.shape, dice, dice.Integer());
  info.type = static_cast<DataType>(dice.Below(EnumerationOf(DataType{}).Names().size()));
}

void MutateTensor(Tensor& tensor, Dice& dice) {
  // An earlier change may have added a Constant layer with no value.
  Reals values = tensor.HasMemory() ? Read<double>(tensor) : Reals();
  TensorInfo info = tensor.info;
  if (dice.Below(2) == 0) {
    MutateInfo(info, dice);
  } else if (!values.empty()) {
    values[dice.Below(values.size())] = IsFloat(info.type) ? dice.Real() : static_cast<double>(dice.Integer());
  }
  if (info.ElementCount() > 4096) return;
  values.resize(info.ElementCount(), 1);
  tensor = MakeTensor(info, values);
}

void MutateLayers(Network& network, Dice& dice);

void MutateField(const Field& field, Dice& dice) {
  std::visit(Overloaded{
                 [&](bool* value) { *value = !*value; },
                 [&](int64_t* value) { *value = dice.Integer(); },
                 [&](double* value) { *value = dice.Real(); },
                 [&](std::optional<double>* value) { *value = dice.Real(); },
                 [&](Ints* value) { MutateList(*value, dice, dice.Integer()); },
                 [&](Reals* value) { MutateList(*value, dice, dice.Real()); },
                 [&](EnumReference value) {
                   *value.value = static_cast<uint8_t>(dice.Below(value.enumeration->Names().size()));
                 },
                 [&](Tensor* value) { MutateTensor(*value, dice); },
                 [&](Subgraph* value) {
                   if (!*value) return;
                   const auto copy = std::make_shared<Network>((*value)->Clone());
                   MutateLayers(*copy, dice);
                   *value = copy;
                 },
                 [](auto) {},
             },
             field.value);
}

void MutateLayers(Network& network, Dice& dice) {
  const std::vector<Layer*> layers = network.GetLayers();
  if (layers.empty()) return;
  const auto anyLayer = [&]() -> Layer& { return *layers[dice.Below(layers.size())]; };
  Layer& layer = anyLayer();
  const size_t choice = dice.Below(8);
  if (layer.GetType() == LayerType::Input) {
    TensorInfo info = layer.GetOutputSlot().GetTensorInfo();
    MutateInfo(info, dice);
    layer.GetOutputSlot().SetTensorInfo(info);
  } else if (choice == 0 && layer.GetNumInputSlots() > 0) {
    InputSlot& input = layer.GetInputSlot(dice.Below(layer.GetNumInputSlots()));
    input.Disconnect();
    if (dice.Below(4) > 0) anyLayer().GetOutputSlot().Connect(input);
  } else if (choice == 1) {
    OutputSlot& source = layer.GetOutputSlot();
    Layer& added = *network.AddLayer(Descriptor(kLayerTypes[dice.Below(std::size(kLayerTypes))]));
    source.MoveConnectionsTo(added.GetOutputSlot());
    source.Connect(added.GetInputSlot(0));
    for (size_t i = 1; i < added.GetNumInputSlots(); ++i) {
      if (!SignatureOf(added.GetType()).At(i).isOptional) anyLayer().GetOutputSlot().Connect(added.GetInputSlot(i));
    }
  } else {
    const Descriptor descriptor = layer.GetDescriptor();
    const std::vector<Field> fields = descriptor.Fields();
    if (!fields.empty()) MutateField(fields[dice.Below(fields.size())], dice);
    layer.SetDescriptor(descriptor);
  }
}

}  // namespace

int64_t Dice::Integer() {
  if (Below(3) > 0) return static_cast<int64_t>(Below(Below(2) == 0 ? 5 : 20)) - 1;
  constexpr std::array kPowers = {1, 2, 5, 8, 12, 16, 20, 24, 29, 31, 32, 53, 62, 63};
  const uint64_t power = uint64_t{1} << kPowers[Below(kPowers.size())];
  const uint64_t near = power + Below(3) - 1;
  return Below(32) == 0 ? kUnknown : static_cast<int64_t>(Below(4) == 0 ? -near : near);
}

double Dice::Real() {
  constexpr std::array<double, 9> kOdd = {NAN, INFINITY, -INFINITY, 1e38, 1e-44, 1e-9, 0.3, -0.5, 1.5};
  return Below(2) == 0 ? kOdd[Below(kOdd.size())] : static_cast<double>(Integer());
}

void MutateNumber(std::string& bytes, Dice& dice) {
  const size_t choice = dice.Below(8);
  if (choice == 0) return Overwrite(bytes, dice, static_cast<float>(dice.Real()));
  if (choice == 1) return Overwrite(bytes, dice, dice.Integer());
  if (choice <= 3) return Overwrite(bytes, dice, static_cast<uint8_t>(dice.Below(choice == 2 ? 4 : 160)));
  Overwrite(bytes, dice, static_cast<int32_t>(dice.Integer()));
}

void MutateMessage(std::string& bytes, Dice& dice) {
  Texts tensors;
  ListTensors(bytes, tensors);
  MutateEntry(bytes, tensors, dice);
}

void MutateNetwork(std::string& bytes, Dice& dice) {
  AllowCodedErrors([&] {
    Network network = ParseModel(std::as_bytes(std::span(bytes)));
    MutateLayers(network, dice);
    const std::vector<std::byte> file = Serialize(network);
    bytes.assign(reinterpret_cast<const char*>(file.data()), file.size());
  });
}

}  // namespace weft::fuzz
