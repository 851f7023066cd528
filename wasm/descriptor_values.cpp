#include "descriptor_values.h"

#include <algorithm>

#include "base/check.h"
#include "base/overloaded.h"
#include "graph/names.h"
#include "handles.h"
#include "layers/control_flow.h"
#include "values.h"

namespace weft::js {
namespace {

template <class T>
std::vector<T> ToNumbers(const val& value, std::string_view what, T (*convert)(const val&, std::string_view)) {
  const std::string item = Text("an item of ", what);
  std::vector<T> numbers;
  for (const val& number : ToList(value, what)) numbers.push_back(convert(number, item));
  return numbers;
}

Attribute ToAttribute(const val& value, std::string_view what) {
  if (IsWholeNumber(value)) return ToInteger(value, what);
  if (value.isNumber()) return ToReal(value, what);
  if (value.isString()) return ToString(value, what);
  if (!value.isArray()) return ToTensor(value, what);
  if (std::ranges::all_of(ToList(value, what), IsWholeNumber)) return ToNumbers(value, what, ToInteger);
  return ToNumbers(value, what, ToReal);
}

Attributes ToAttributes(const val& value, std::string_view what) {
  Attributes attributes;
  for (const std::string& name : ToKeys(value, what)) {
    attributes[name] = ToAttribute(value[name], Text("'", name, "' in ", what));
  }
  return attributes;
}

/// A copy, so that later edits don't reach the layer and no network can hold itself.
Subgraph ToSubgraph(const val& value, const val& codec, std::string_view what) {
  if (value.isNull()) return nullptr;
  const auto handle = codec.call<val>("addressOfNetwork", value, FromString(what)).as<Address>();
  const Network& network = At<NetworkHandle>(handle).network;
  CheckNesting(network, 1);
  return std::make_shared<Network>(network.Clone());
}

void AssignField(const Field& field, const val& value, const val& codec, std::string_view what) {
  std::visit(Overloaded{
                 [&](bool* target) { *target = ToBool(value, what); },
                 [&](int64_t* target) { *target = ToInteger(value, what); },
                 [&](double* target) { *target = ToReal(value, what); },
                 [&](std::optional<double>* target) {
                   *target = value.isNull() ? std::nullopt : std::optional(ToReal(value, what));
                 },
                 [&](std::string* target) { *target = ToString(value, what); },
                 [&](Ints* target) { *target = ToNumbers(value, what, ToInteger); },
                 [&](Reals* target) { *target = ToNumbers(value, what, ToReal); },
                 [&](EnumReference target) {
                   *target.value =
                       FindEnumerator(*target.enumeration, ToString(value, what), ErrorCode::InvalidArgument);
                 },
                 [&](Tensor* target) { *target = ToTensor(value, what); },
                 [&](Subgraph* target) { *target = ToSubgraph(value, codec, what); },
                 [&](Attributes* target) { *target = ToAttributes(value, what); },
             },
             field.value);
}

template <class T, class Convert>
val FromList(const std::vector<T>& items, Convert convert) {
  const val array = val::array();
  for (const T& item : items) Push(array, convert(item));
  return array;
}

val FromField(const Field& field, const val& codec) {
  return std::visit(Overloaded{
                        [](const bool* value) { return val(*value); },
                        [](const int64_t* value) { return FromInteger(*value); },
                        [](const double* value) { return val(*value); },
                        [](const std::optional<double>* value) { return *value ? val(**value) : val::null(); },
                        [](const std::string* value) { return FromString(*value); },
                        [](const Ints* value) { return FromList(*value, FromInteger); },
                        [](const Reals* value) { return FromList(*value, [](double item) { return val(item); }); },
                        [](EnumReference value) { return FromString(NameOf(value)); },
                        [](const Tensor* value) { return value->HasMemory() ? FromTensor(*value) : val::undefined(); },
                        [&](const Subgraph* value) {
                          if (!*value) return val::null();
                          return codec.call<val>("adoptNetwork", val(AddressOf(new NetworkHandle{(*value)->Clone()})));
                        },
                        [&](Attributes* value) { return FromFields(FieldsOf(*value), codec); },
                    },
                    field.value);
}

val FromAttributes(Attributes attributes) { return FromFields(FieldsOf(attributes), val::undefined()); }

}  // namespace

void AssignFields(Descriptor& descriptor, const val& object, const val& codec, std::string_view owner) {
  try {
    for (const std::string& name : ToKeys(object, "the descriptor")) {
      const val value = object[name];
      if (descriptor.Type() == LayerType::Custom && name == "implementation") {
        CustomDescriptor custom = descriptor.As<CustomDescriptor>();
        custom.implementation = ToCustomOperator(codec.call<val>("adaptOperator", value, FromString(owner)));
        descriptor = custom;
        continue;
      }
      const Field field = FindField(descriptor.Fields(), name, ErrorCode::InvalidArgument);
      if (!value.isUndefined()) AssignField(field, value, codec, Text("the field '", name, "'"));
    }
  } catch (const Error& error) {
    Fail(error.Code(), owner, ": ", error.what());
  }
}

val FromFields(const std::vector<Field>& fields, const val& codec) {
  const val entries = FromList(fields, [&](const Field& field) {
    const val entry = val::array();
    Push(entry, FromString(field.name));
    Push(entry, FromField(field, codec));
    return entry;
  });
  return val::global("Object").call<val>("fromEntries", entries);
}

std::shared_ptr<const CustomOperator> ToCustomOperator(const val& adapter) {
  const auto infer = [adapter](const std::vector<std::optional<TensorInfo>>& inputs, const Attributes& attributes) {
    const val given = FromList(inputs, [](std::optional<TensorInfo> info) {
      if (info) info->dimensionNames.clear();
      return info ? FromTensorInfo(*info) : val::undefined();
    });
    std::vector<TensorInfo> infos;
    const val results = adapter.call<val>("infer", given, FromAttributes(attributes));
    for (const val& info : ToList(results, "what infer returns")) infos.push_back(ToTensorInfo(info, "an output"));
    return infos;
  };
  const auto compute = [adapter](const std::vector<std::optional<Tensor>>& inputs, const Attributes& attributes) {
    const val given = FromList(
        inputs, [](const std::optional<Tensor>& tensor) { return tensor ? FromTensor(*tensor) : val::undefined(); });
    std::vector<Tensor> tensors;
    const val results = adapter.call<val>("compute", given, FromAttributes(attributes));
    for (const val& tensor : ToList(results, "what compute returns")) tensors.push_back(ToTensor(tensor, "an output"));
    return tensors;
  };
  return std::make_shared<CustomOperator>(CustomOperator{infer, compute});
}

}  // namespace weft::js
