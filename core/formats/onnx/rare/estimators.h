// What the classifiers and regressors of ai.onnx.ml have in common.
#pragma once

#include "formats/onnx/rare/labels.h"

namespace weft::onnx {

/// In the order of their numbers in TreeEnsemble.
enum class PostTransform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// An input as [rows, features]. A list is one row.
Value RowsOf(const Node& node, Value input, DataType type = DataType::Float32);

/// The shape may have one size of -1. `what` is the attribute that the values come from.
Value ConstantOf(const Node& node, const Reals& values, Shape shape, std::string_view what,
                 DataType type = DataType::Float32);
/// From an attribute that lists floats.
Value ReadConstant(Node& node, std::string_view name, Shape shape, DataType type = DataType::Float32);

/// Each row of `a` times each row of `b`.
Value DotsOfRows(const Composer& c, Value a, Value b);

PostTransform ReadPostTransform(Node& node);
Value Transform(const Composer& c, Value scores, PostTransform transform);

/// The scores of two classes, from a column with the second one's. That is a probability, or else a margin around 0.
Value ScoreBothClasses(const Composer& c, Value column, bool isProbability);
/// For each row, the index of its first largest score.
Value BestOf(const Composer& c, Value scores);
/// For each row of one column, the index 1 if it is over the bound, and otherwise 0.
Value IsOver(const Composer& c, Value column, double bound);

}  // namespace weft::onnx
