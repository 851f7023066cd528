// The operators of ai.onnx.ml that prepare features, or tidy up results.
#include <algorithm>
#include <cmath>

#include "formats/onnx/rare/estimators.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;
using enum DataType;

/// Checks that a list has one value, or one for each feature.
Value PerFeature(Value list, Value x, std::string_view what) {
  const int64_t count = SizeAt(list, 0);
  Require(count == 1 || MayBeEqual(count, SizeAt(x, -1)), "the ", count, " values of '", what, "' don't fit ",
          x->GetTensorInfo());
  return list;
}

Value IsNan(const Composer& c, Value x) { return c.Compare(NotEqual, x, x); }

Value Scaler(Node& node) {
  Value x = node.Cast(node.Input(), TypeOf(node.Input()) == Float64 ? Float64 : Float32);
  const auto apply = [&](BinaryOperation operation, std::string_view name) {
    if (node.GetReals(name).empty()) return;
    x = node.Binary(operation, x, PerFeature(ReadConstant(node, name, {-1}, TypeOf(x)), x, name));
  };
  apply(BinaryOperation::Sub, "offset");
  apply(BinaryOperation::Mul, "scale");
  return node.Cast(x, Float32);
}

Value Normalizer(Node& node) {
  enum Norm : uint8_t { Max, L1, L2 };
  const size_t norm = node.GetChoice("norm", "MAX, L1, L2");
  Value x = node.Cast(node.Input(), Float32);
  Value size = norm == Max
                   ? node.Reduce(ReduceOperation::Max, x, {-1})
                   : node.Reduce(ReduceOperation::Sum,
                                 node.Unary(norm == L1 ? UnaryOperation::Abs : UnaryOperation::Square, x), {-1});
  if (norm == L2) size = node.Unary(UnaryOperation::Sqrt, size);
  return node.Over(x, node.Select(node.Compare(Equal, size, 0), 1, size));
}

Value Binarizer(Node& node) {
  Value x = node.Input();
  Value isOver = node.Compare(Greater, IsFloat(TypeOf(x)) ? x : node.Cast(x, Float64), node.GetReal("threshold", 0));
  return node.Cast(isOver, TypeOf(x));
}

Value Imputer(Node& node) {
  Value x = node.Input();
  const double missingFloat = node.GetReal("replaced_value_float", 0);
  const int64_t missingInteger = node.GetInt("replaced_value_int64", 0);
  if (IsFloat(TypeOf(x))) {
    Value fill = PerFeature(ReadConstant(node, "imputed_value_floats", {-1}, TypeOf(x)), x, "imputed_value_floats");
    return node.Select(std::isnan(missingFloat) ? IsNan(node, x) : node.Compare(Equal, x, missingFloat), fill, x);
  }
  const Ints fill = node.GetInts("imputed_value_int64s");
  Require(!fill.empty(), "the attribute 'imputed_value_int64s' is missing");
  return node.Select(node.Compare(Equal, node.Cast(x, Int64), node.List({missingInteger})),
                     node.Cast(PerFeature(node.List(fill), x, "imputed_value_int64s"), TypeOf(x)), x);
}

Value OneHotEncoder(Node& node) {
  if (!node.GetTexts("cats_strings").empty()) Node::Refuse("the type string");
  const Ints categories = node.GetInts("cats_int64s");
  Require(!categories.empty(), "the attribute 'cats_int64s' is missing");
  Value x = node.Unsqueeze(node.Input(), -1);
  Value isHot = node.Compare(Equal, node.Cast(x, Int64), node.List(categories));
  // A cast turns a NaN into 0.
  if (IsFloat(TypeOf(x))) isHot = node.Binary(BinaryOperation::And, isHot, node.Compare(Equal, x, x));
  Value hot = node.Cast(isHot, Float32);
  if (!node.GetFlag("zeros", true)) {
    node.AddLayer(AssertDescriptor{"a value is in none of the categories"},
                  {node.Compare(Greater, node.Reduce(ReduceOperation::Sum, hot, {-1}), 0)});
  }
  return hot;
}

/// From the attribute that ends in _tensor, _floats or _int64s.
Tensor ReadList(Node& node, const std::string& stem) {
  if (node.Has(stem + "_tensor")) {
    Tensor list = node.GetTensor(stem + "_tensor");
    list.info.shape = {Volume(list.info.shape)};
    return list;
  }
  if (const Reals floats = node.GetReals(stem + "_floats"); !floats.empty())
    return MakeTensor({.shape = {std::ssize(floats)}}, floats);
  const Ints integers = node.GetInts(stem + "_int64s");
  return MakeTensor({.shape = {std::ssize(integers)}, .type = Int64}, integers);
}

/// Null unless the keys are whole numbers that lie close enough together for a table.
Value FindInTable(const Node& node, Value x, const Tensor& keyList) {
  if (IsFloat(keyList.info.type)) return nullptr;
  const Ints keys = Read<int64_t>(keyList);
  const auto [least, most] = std::ranges::minmax(keys);
  constexpr int64_t kEntriesPerKey = 8;
  if (least < INT32_MIN || most > INT32_MAX || most - least > kEntriesPerKey * std::ssize(keys)) return nullptr;
  // The two ends are for all that lies beyond the keys.
  Ints table(static_cast<size_t>(most - least + 3), std::ssize(keys));
  for (size_t i = keys.size(); i-- > 0;) table[static_cast<size_t>(keys[i] - least + 1)] = static_cast<int64_t>(i);
  return node.Gather(node.List(table), node.Minus(node.Clamp(node.Cast(x, Int64), least - 1, most + 1), least - 1));
}

/// For each element, the index of the first key that equals it, or else the number of keys.
Value FindKeys(const Node& node, Value x, const Tensor& keyList) {
  if (Value found = FindInTable(node, x, keyList)) return found;
  const int64_t count = keyList.info.shape[0];
  Value keys = node.Constant(keyList);
  x = node.Unsqueeze(x, -1);
  Value isKey = node.Compare(Equal, x, keys);
  if (IsFloat(TypeOf(x)) && node.Opset() >= 4)
    isKey =
        node.Binary(BinaryOperation::Or, isKey, node.Binary(BinaryOperation::And, IsNan(node, x), IsNan(node, keys)));
  constexpr int64_t kMostExactFloat = 1 << 24;
  Value places = node.Select(isKey, node.Cast(node.Count(count), count < kMostExactFloat ? Float32 : Float64), count);
  return node.Cast(node.Reduce(ReduceOperation::Min, places, {-1}, false), Int64);
}

Value ReadDefault(Node& node, DataType type) {
  if (node.Has("default_tensor")) return node.Reshape(node.Constant(node.GetTensor("default_tensor")), Shape{1});
  return node.Cast(IsFloat(type) ? node.Unsqueeze(node.Scalar(node.GetReal("default_float", -0.0)), 0)
                                 : node.List({node.GetInt("default_int64", -1)}),
                   type);
}

Value LabelEncoder(Node& node) {
  if (node.Has("keys_strings") || node.Has("classes_strings")) Node::Refuse("the type string");
  node.Ignore("default_float, default_int64, default_string");
  const Tensor keys = ReadList(node, "keys");
  const int64_t count = keys.info.shape[0];
  Require(count > 0 && keys.info.type == TypeOf(node.Input()), "the keys, ", keys.info, ", don't fit ",
          node.Input()->GetTensorInfo());
  Value found = FindKeys(node, node.Input(), keys);
  Names texts = node.GetTexts("values_strings");
  const Tensor values = ReadList(node, "values");
  Require(std::ssize(texts) + values.info.shape[0] == count && (texts.empty() || std::ssize(texts) == count),
          "there must be a value for each key");
  if (texts.empty())
    return node.Gather(node.Add(ConcatDescriptor{}, node.Constant(values), ReadDefault(node, values.info.type)), found);
  texts.push_back(node.GetText("default_string", "_Unused"));
  return Labels(texts).Pick(node, found);
}

Value ArrayFeatureExtractor(Node& node) {
  Value picked = node.Gather(node.Input(), node.Reshape(node.Input(1), Shape{-1}), -1);
  return RankOf(picked) == 1 ? node.Unsqueeze(picked, 0) : picked;
}

Value FeatureVectorizer(Node& node) {
  const Ints widths = node.GetInts("inputdimensions");
  Require(widths.size() == node.inputs.size(), "'inputdimensions' must have an entry for each input");
  Producers parts;
  for (const int64_t width : widths) {
    Require(width >= 0, "'inputdimensions' can't be negative");
    Value x = node.Input(parts.size());
    x = RowsOf(node, RankOf(x) > 2 ? node.Flatten(x, 1) : x);
    if (SizeAt(x, 1) != width) x = node.Slice(node.Add(PadDescriptor{{0, 0}, {0, width}}, x), 1, 0, width);
    parts.emplace_back(x);
  }
  return node.Add(ConcatDescriptor{1}, parts);
}

/// Its maps from each label to a score stay a tensor of scores, whose output lists the labels.
Value ZipMap(Node& node) {
  return Labels(node, "classlabels_int64s").NameColumns(node, node.Add(UnsqueezeDescriptor{}, node.Input()));
}

constexpr Lowering kLowerings[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", ArrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", Binarizer},
    {"ai.onnx.ml.FeatureVectorizer", FeatureVectorizer},
    {"ai.onnx.ml.Imputer", Imputer},
    {"ai.onnx.ml.LabelEncoder", LabelEncoder},
    {"ai.onnx.ml.Normalizer", Normalizer},
    {"ai.onnx.ml.OneHotEncoder", OneHotEncoder},
    {"ai.onnx.ml.Scaler", Scaler},
    {"ai.onnx.ml.ZipMap", ZipMap},
};

}  // namespace

std::span<const Lowering> FeatureLowerings() { return kLowerings; }

}  // namespace weft::onnx
