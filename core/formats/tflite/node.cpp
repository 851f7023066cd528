#include "formats/tflite/node.h"

#include <algorithm>

namespace weft::tflite {
namespace {

/// In the order of their codes.
constexpr std::string_view kBuiltInNames =
    "ADD, AVERAGE_POOL_2D, CONCATENATION, CONV_2D, DEPTHWISE_CONV_2D, DEPTH_TO_SPACE, DEQUANTIZE, EMBEDDING_LOOKUP, "
    "FLOOR, FULLY_CONNECTED, HASHTABLE_LOOKUP, L2_NORMALIZATION, L2_POOL_2D, LOCAL_RESPONSE_NORMALIZATION, LOGISTIC, "
    "LSH_PROJECTION, LSTM, MAX_POOL_2D, MUL, RELU, RELU_N1_TO_1, RELU6, RESHAPE, RESIZE_BILINEAR, RNN, SOFTMAX, "
    "SPACE_TO_DEPTH, SVDF, TANH, CONCAT_EMBEDDINGS, SKIP_GRAM, CALL, CUSTOM, EMBEDDING_LOOKUP_SPARSE, PAD, "
    "UNIDIRECTIONAL_SEQUENCE_RNN, GATHER, BATCH_TO_SPACE_ND, SPACE_TO_BATCH_ND, TRANSPOSE, MEAN, SUB, DIV, SQUEEZE, "
    "UNIDIRECTIONAL_SEQUENCE_LSTM, STRIDED_SLICE, BIDIRECTIONAL_SEQUENCE_RNN, EXP, TOPK_V2, SPLIT, LOG_SOFTMAX, "
    "DELEGATE, BIDIRECTIONAL_SEQUENCE_LSTM, CAST, PRELU, MAXIMUM, ARG_MAX, MINIMUM, LESS, NEG, PADV2, GREATER, "
    "GREATER_EQUAL, LESS_EQUAL, SELECT, SLICE, SIN, TRANSPOSE_CONV, SPARSE_TO_DENSE, TILE, EXPAND_DIMS, EQUAL, "
    "NOT_EQUAL, LOG, SUM, SQRT, RSQRT, SHAPE, POW, ARG_MIN, FAKE_QUANT, REDUCE_PROD, REDUCE_MAX, PACK, LOGICAL_OR, "
    "ONE_HOT, LOGICAL_AND, LOGICAL_NOT, UNPACK, REDUCE_MIN, FLOOR_DIV, REDUCE_ANY, SQUARE, ZEROS_LIKE, FILL, "
    "FLOOR_MOD, RANGE, RESIZE_NEAREST_NEIGHBOR, LEAKY_RELU, SQUARED_DIFFERENCE, MIRROR_PAD, ABS, SPLIT_V, UNIQUE, "
    "CEIL, REVERSE_V2, ADD_N, GATHER_ND, COS, WHERE, RANK, ELU, REVERSE_SEQUENCE, MATRIX_DIAG, QUANTIZE, "
    "MATRIX_SET_DIAG, ROUND, HARD_SWISH, IF, WHILE, NON_MAX_SUPPRESSION_V4, NON_MAX_SUPPRESSION_V5, SCATTER_ND, "
    "SELECT_V2, DENSIFY, SEGMENT_SUM, BATCH_MATMUL, PLACEHOLDER, CUMSUM, CALL_ONCE, BROADCAST_TO, RFFT2D, CONV_3D, "
    "IMAG, REAL, COMPLEX_ABS, HASHTABLE, HASHTABLE_FIND, HASHTABLE_IMPORT, HASHTABLE_SIZE, REDUCE_ALL, "
    "CONV_3D_TRANSPOSE, VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE, BROADCAST_ARGS, RANDOM_STANDARD_NORMAL, "
    "BUCKETIZE, RANDOM_UNIFORM, MULTINOMIAL, GELU, DYNAMIC_UPDATE_SLICE, RELU_0_TO_1, UNSORTED_SEGMENT_PROD, "
    "UNSORTED_SEGMENT_MAX, UNSORTED_SEGMENT_SUM, ATAN2, UNSORTED_SEGMENT_MIN, SIGN, BITCAST, BITWISE_XOR, RIGHT_SHIFT";

}  // namespace

Value Node::Input(size_t index) const {
  Require(OptionalInput(index) != nullptr, "input ", index, " is missing");
  return inputs[index];
}

const std::vector<Value>& Node::RequiredInputs() const {
  for (size_t i = 0; i < inputs.size(); ++i) Input(i);
  return inputs;
}

const Shape& Node::InputShape(size_t index) const { return common::FixedShape(Input(index)); }

const Shape& Node::InputShape(size_t index, size_t rank) const { return common::FixedShape(Input(index), rank); }

Ints Node::InputInts(size_t index, std::optional<size_t> count) const {
  const Tensor& tensor = Input(index)->known;
  Require(!IsFloat(tensor.info.type), "input ", index, " must hold integers, but is ", tensor.info);
  if (!tensor.HasMemory()) Fail(ErrorCode::Unsupported, "input ", index, " must be known before the model runs");
  Ints values = Read<int64_t>(tensor);
  Require(!count || values.size() == *count, "input ", index, " must hold ", count.value_or(0), " values, but is ",
          tensor.info);
  // Sizes and positions have 32 bits, so that lowerings can add and multiply them freely.
  for (int64_t& value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

Ints Node::DistinctAxes(const Ints& axes) const {
  Ints distinct;
  for (const int64_t given : axes) {
    const int64_t axis = common::PositionOf(Input(), given);
    if (std::ranges::count(distinct, axis) == 0) distinct.push_back(axis);
  }
  return distinct;
}

Value Node::Bias(size_t index) const {
  Value bias = OptionalInput(index);
  return bias == nullptr || bias->GetTensorInfo().shape.size() == 1 ? bias : Reshape(bias, Shape{-1});
}

const void* Node::OptionsOfKind(Options kind) const {
  // A list of no fields, then a table that points back at it.
  alignas(4) static constexpr uint8_t kEmptyTable[] = {4, 0, 4, 0, 4, 0, 0, 0};
  if (entry_->options() == nullptr || entry_->options_type() == Options::NONE) return &kEmptyTable[4];
  Require(entry_->options_type() == kind, "it has the options of another operator");
  return entry_->options();
}

Value Node::Activate(Activation activation, Value input) const {
  using enum ActivationFunction;
  // clang-format off
  switch (activation) {
    case Activation::None: return input;
    case Activation::Relu: return Add(ActivationDescriptor{Relu}, input);
    case Activation::ReluMinus1To1: return Clamp(input, -1, 1);
    case Activation::Relu6: return Clamp(input, 0, 6);
    case Activation::Tanh: return Add(ActivationDescriptor{Tanh}, input);
  }
  // clang-format on
  Fail(ErrorCode::Unsupported, "the fused activation ", static_cast<int>(activation), " is not supported");
}

std::string NameOf(const OperatorCode& code) {
  static const std::vector<std::string_view> kNames = SplitAtCommas(kBuiltInNames);
  const int32_t number = std::max<int32_t>(code.short_code(), code.code());
  if (number < 0 || number >= std::ssize(kNames)) return Text("built-in operator ", number);
  const std::string_view name = kNames[static_cast<size_t>(number)];
  return name == "CUSTOM" ? flatbuffers::GetString(code.custom_name()) : std::string(name);
}

std::optional<DataType> TypeOf(const TensorEntry& tensor) {
  using enum DataType;
  static constexpr std::optional<DataType> kTypes[] = {Float32, Float16, Int32,   Uint8,  Int64,   {},
                                                       Bool,    Int16,   Float32, Int8,   Float64, {},
                                                       Uint64,  {},      {},      Uint32, Uint16};
  return tensor.type() < std::size(kTypes) ? kTypes[tensor.type()] : std::nullopt;
}

}  // namespace weft::tflite
