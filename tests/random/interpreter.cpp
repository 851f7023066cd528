#include "interpreter.h"

#include <cmath>

#include "base/numbers.h"
#include "graph/inference.h"
#include "graph/operation.h"
#include "layers/control_flow.h"

namespace weft::testing {
namespace {

/// Whether it adds up its inputs, or products of them.
bool IsLinear(const Operation& operation) {
  using enum LayerType;
  constexpr LayerType kSums[] = {Convolution, Cumulative, FullyConnected,      MatMul,
                                 Pooling,     Reduce,     TransposeConvolution};
  return std::ranges::count(kSums, operation.descriptor.Type()) > 0;
}

/// What each sum would be if no term cancelled another. Its rounding error goes with that, and with nothing else.
Reals SizesOfSums(const Operation& source) {
  Operation operation = source;
  Tensors inputs(source.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!source.Has(i) || !IsFloat(source.InputType(i))) continue;
    Reals values = Read<double>(source.Input(i));
    for (double& value : values) value = std::abs(value);
    operation.inputs[i] = &(inputs[i] = MakeTensor(source.Input(i).info, values));
  }
  Tensor sizes(source.Output().info);
  operation.outputs = {&sizes};
  operation.Evaluate();
  return Read<double>(sizes);
}

/// An error that does not shrink with the element: that of a sum whose terms cancel, or of a polynomial near its root.
double AbsoluteErrorScale(const Operation& operation, const Reals& values) {
  using enum LayerType;
  constexpr LayerType kSums[] = {Attention,          BlockMatMul, Fourier, GridSample,
                                 LayerNormalization, Recurrent,   Resize,  RoiAlign};
  const LayerType type = operation.descriptor.Type();
  if (type == ElementwiseUnary) return 0.1;
  // Gelu multiplies the error of its curve by the input.
  if (type == Activation) return operation.As<ActivationDescriptor>().function >= ActivationFunction::Gelu ? 1 : 0.1;
  if (type == Softmax) return operation.As<SoftmaxDescriptor>().logarithm ? 0.1 : 0.01;
  if (std::ranges::count(kSums, type) == 0) return 0;
  double squares = 0;
  for (const double value : values) squares += std::isfinite(value) ? value * value : 0;
  // A normalization's bias may cancel values of about 1.
  return std::sqrt(squares / static_cast<double>(values.size())) + (type == LayerNormalization ? 1 : 0);
}

/// A float holds such numbers and their sums exactly, in whatever order they are added.
bool IsRound(double value) { return std::abs(value) < 0x1p12 && std::fmod(value, 0x1p-8) == 0; }

/// Whether a result that is round must come out so on every backend.
bool KeepsRoundNumbers(const Operation& operation) {
  using enum LayerType;
  constexpr LayerType kPlain[] = {Cast, Constant, ElementwiseBinary, Input};
  if (const auto* unary = operation.descriptor.If<ElementwiseUnaryDescriptor>())
    return unary->operation == UnaryOperation::Sqrt || unary->operation == UnaryOperation::Square;
  return IsLinear(operation) || std::ranges::count(kPlain, operation.descriptor.Type()) > 0;
}

bool IsExact(const Operation& operation) {
  using enum UnaryOperation;
  if (const auto* unary = operation.descriptor.If<ElementwiseUnaryDescriptor>()) {
    constexpr UnaryOperation kExact[] = {Abs, Neg, Floor, Ceil, Round, Sign};
    return std::ranges::count(kExact, unary->operation) > 0;
  }
  if (const auto* activation = operation.descriptor.If<ActivationDescriptor>())
    return activation->function == ActivationFunction::Relu;
  const LayerType type = operation.descriptor.Type();
  return operation.Definition().isView || operation.Definition().listMoves != nullptr || type == LayerType::Select ||
         type == LayerType::Gather || type == LayerType::GatherNd;
}

Tensor Disturb(const Tensor& tensor, const Operation& source, Dice& noise) {
  if (!IsFloat(tensor.info.type) || IsExact(source)) return tensor;
  // The optimizer keeps float32 between layers that the reference rounds to float16.
  const double share = tensor.info.type == DataType::Float16 ? 2e-3 : 2e-6;
  Reals values = Read<double>(tensor);
  const double scale = AbsoluteErrorScale(source, values) + (tensor.info.type == DataType::Float16 ? 1e-4 : 0);
  const Reals sizes = IsLinear(source) ? SizesOfSums(source) : values;
  const bool keepsRound = tensor.info.type != DataType::Float16 && KeepsRoundNumbers(source);
  for (size_t i = 0; i < values.size(); ++i) {
    double& value = values[i];
    if (!std::isfinite(value) || (keepsRound && IsRound(value) && IsRound(sizes[i]))) continue;
    const double error = noise.Real() * share * (std::abs(sizes[i]) + scale);
    // What is lost in the error may come out as exactly 0, which a Cast to bool tells apart.
    value = value != 0 && std::abs(value) < error ? 0 : value + error;
  }
  return MakeTensor(tensor.info, values);
}

Tensors CopiesOf(const std::vector<const Tensor*>& tensors) {
  Tensors copies;
  for (const Tensor* tensor : tensors) copies.push_back(*tensor);
  return copies;
}

bool IsTrue(const Tensor& condition) { return Read<int64_t>(condition).at(0) != 0; }

/// For loops that have a count, and run at least once.
Tensors InterpretLoop(const Operation& operation, Dice* noise) {
  const auto& loop = operation.As<LoopDescriptor>();
  const auto carried = static_cast<size_t>(loop.carried);
  Tensors arguments = CopiesOf(ArgumentsOf(operation, 2));
  arguments.insert(arguments.begin(), 2, MakeTensor({.type = DataType::Bool}, Ints{1}));
  Tensors results(operation.outputs.size());
  std::vector<Reals> stacks(results.size());
  for (int64_t round = 0; round < Read<int64_t>(operation.Input(0)).at(0) && IsTrue(arguments[1]); ++round) {
    arguments[0] = MakeTensor({.type = DataType::Int64}, Ints{round});
    const Tensors next = Interpret(*loop.body, arguments, noise);
    std::copy_n(next.begin(), carried + 1, arguments.begin() + 1);
    std::copy(next.begin() + 1, next.end(), results.begin());
    for (size_t i = carried; i < results.size(); ++i) {
      for (const double value : Read<double>(results[i])) stacks[i].push_back(value);
      TensorInfo info = results[i].info;
      info.shape.insert(info.shape.begin(), round + 1);
      Require(info.ElementCount() == stacks[i].size(), "a stacked result changed its shape");
      results[i] = MakeTensor(info, stacks[i]);
    }
  }
  return results;
}

}  // namespace

void Interpret(const Layer& layer, TensorsBySlot& tensors, Dice* noise) {
  Operation operation(layer);
  Tensors results(operation.outputs.size());
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    if (operation.Has(i)) operation.inputs[i] = &tensors.at(layer.GetSource(i));
  }
  if (const auto* constant = operation.descriptor.If<ConstantDescriptor>()) {
    results = {constant->value};
  } else if (const auto* branches = operation.descriptor.If<IfDescriptor>()) {
    results = Interpret(IsTrue(operation.Input()) ? *branches->thenBranch : *branches->elseBranch,
                        CopiesOf(ArgumentsOf(operation, 1)), noise);
  } else if (layer.GetType() == LayerType::Loop) {
    results = InterpretLoop(operation, noise);
  } else if (layer.GetType() == LayerType::Input) {
    results = {tensors.at(&layer.GetOutputSlot())};
  } else {
    for (size_t i = 0; i < results.size(); ++i) operation.outputs[i] = &results[i];
    operation.Infer();
    constexpr int64_t kMostWork = 4'000'000;
    Require(operation.EstimateWork() <= kMostWork, "it would take too long");
    operation.Evaluate();
  }
  for (size_t i = 0; i < results.size(); ++i) {
    // One number may be an exponent, a bound or a field.
    const bool isKept =
        noise == nullptr || (layer.GetType() == LayerType::Constant && Volume(results[i].info.shape) == 1);
    tensors[&layer.GetOutputSlot(i)] = isKept ? results[i] : Disturb(results[i], operation, *noise);
  }
}

TensorsBySlot InterpretLayers(const Network& network, const Tensors& inputs, Dice* noise) {
  TensorsBySlot tensors;
  for (const Layer* layer : network.GetLayers()) {
    if (layer->GetType() == LayerType::Input)
      tensors[&layer->GetOutputSlot()] = inputs.at(static_cast<size_t>(BindingIdOf(*layer)));
    if (layer->GetType() != LayerType::Output) Interpret(*layer, tensors, noise);
  }
  return tensors;
}

Tensors Interpret(const Network& network, const Tensors& inputs, Dice* noise) {
  const TensorsBySlot tensors = InterpretLayers(network, inputs, noise);
  Tensors results;
  for (const Layer* layer : network.GetLayers()) {
    if (layer->GetType() == LayerType::Output) results.push_back(tensors.at(layer->GetSource(0)));
  }
  return results;
}

}  // namespace weft::testing
