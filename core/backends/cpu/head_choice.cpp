#include "backends/cpu/head_choice.h"

#include <algorithm>

#include "backends/cpu/operators/scalars.h"
#include "backends/cpu/weights/packing.h"
#include "fusion/links.h"
#include "graph/inference.h"
#include "layers/pad.h"
#include "layers/pooling.h"
#include "layers/quantize.h"
#include "layers/recurrent.h"
#include "layers/resize.h"
#include "layers/tree_ensemble.h"

namespace weft::cpu {
namespace {

template <void (*kPlan)(const Operation&, Schedule&, Outlet&)>
std::unique_ptr<Head> CreateStateless(const Operation& operation) {
  struct Stateless final : Head {
    explicit Stateless(const Operation& planned) : operation(&planned) {}
    void Plan(Schedule& schedule, Outlet& outlet) const override { kPlan(*operation, schedule, outlet); }
    const Operation* operation;
  };
  return std::make_unique<Stateless>(operation);
}

bool HasWeights(const Layer& layer, size_t slot) {
  const OutputSlot& weights = *layer.GetSource(slot);
  return weights.GetLayer().GetType() == LayerType::Constant && weights.GetTensorInfo().ElementCount() > 0;
}

/// While any input's rank is unknown, the descriptor and the weights haven't been checked, and so can't be packed.
bool IsChecked(const Layer& layer) {
  const auto isRanked = [](const Tensor* input) { return input == nullptr || input->info.hasRank; };
  return std::ranges::all_of(Operation(layer).inputs, isRanked);
}

/// Whether the kernels can take this convolution's weights. They handle up to three spatial axes.
bool HasPackableFilter(const Layer& layer) {
  const TensorInfo& weights = layer.GetSource(1)->GetTensorInfo();
  const bool canPackLate = layer.GetType() == LayerType::Convolution && weights.IsFixed() && weights.ElementCount() > 0;
  return (HasWeights(layer, 1) || canPackLate) && IsChecked(layer) && weights.shape.size() <= 5;
}

bool IsPackableIntegerProduct(const Layer& layer) {
  const LayerType type = layer.GetType();
  if (type != LayerType::Convolution && type != LayerType::MatMul && type != LayerType::FullyConnected) return false;
  const Operation product(layer);
  if (!IsIntegerProduct(product)) return false;
  const bool canPackLate = type != LayerType::Convolution && product.InputType() == DataType::Int16 &&
                           product.InputType(1) == DataType::Int16;
  const bool canPackNow = HasWeights(layer, 1) && (type == LayerType::Convolution || product.InputShape(1).size() == 2);
  if (!canPackLate && !canPackNow) return false;
  const auto* flags = layer.GetDescriptor().If<MatMulDescriptor>();
  return type == LayerType::Convolution ||
         ((flags == nullptr || !flags->transposeA) && (!product.Has(2) || HasColumnBias(product)));
}

bool HasWideIndices(const Layer& layer, size_t slot = 1) {
  const DataType type = layer.GetSource(slot)->GetTensorInfo().type;
  return type == DataType::Int32 || type == DataType::Int64;
}

/// Places along an axis are counted in floats.
constexpr int64_t kMostPlaces = 1 << 22;

bool IsTopOne(const Layer& layer) {
  const auto& top = layer.GetDescriptor().As<TopKDescriptor>();
  const Shape& shape = layer.GetSource(0)->GetTensorInfo().shape;
  if (top.k != 1 || !HasFixedFields(layer) || shape.empty()) return false;
  const int64_t length = shape[ResolveAxis(top.axis, shape.size())];
  return length != kOpen && length < kMostPlaces;
}

bool IsPlainRecurrence(const Layer& layer) {
  const auto& recurrent = layer.GetDescriptor().As<RecurrentDescriptor>();
  const OutputSlot* lengths = layer.GetSource(Recurrence::Lengths);
  return HasWeights(layer, Recurrence::Weights) && HasWeights(layer, Recurrence::RecurrentWeights) &&
         (lengths == nullptr || lengths->GetTensorInfo().type == DataType::Int32) &&
         layer.GetSource(Recurrence::Peepholes) == nullptr && !recurrent.clip && !recurrent.coupleGates;
}

bool IsPlainGridSample(const Layer& layer) {
  const auto& sample = layer.GetDescriptor().As<GridSampleDescriptor>();
  const Shape& image = layer.GetSource(0)->GetTensorInfo().shape;
  return sample.method != ResizeMethod::Cubic && sample.padding != GridPadding::Reflect && image.size() == 4 &&
         std::max(image[1], image[2]) < kMostPlaces && layer.GetSource(1)->GetTensorInfo().type == DataType::Float32;
}

bool IsPlainPooling(const Layer& layer) {
  const auto& pooling = layer.GetDescriptor().As<PoolingDescriptor>();
  // An average's edges are always spelled out, which takes too much code for a huge window.
  constexpr int64_t kMostAveragedTaps = 64;
  const bool isPadded = pooling.padding != Padding::Explicit || pooling.roundUp || !HasZeroPads(pooling);
  const auto isSmall = [](const Ints& list) { return list.empty() || list.back() <= kMostAveragedTaps; };
  const bool hasSmallEdges =
      isSmall(pooling.window) && isSmall(pooling.dilations) && isSmall(pooling.padBefore) && isSmall(pooling.padAfter);
  return layer.GetNumOutputSlots() == 1 && pooling.window.size() <= 3 &&
         (pooling.function == PoolingFunction::Max || !isPadded || hasSmallEdges);
}

bool PicksIntegers(const Layer& layer) {
  const TensorInfo& result = layer.GetOutputSlot().GetTensorInfo();
  const auto* resize = layer.GetDescriptor().If<ResizeDescriptor>();
  if (resize != nullptr) return !IsFloat(result.type) && OnlyCopies(*resize);
  return layer.GetType() == LayerType::Pooling && HasPixelsOfWholeWords(result);
}

}  // namespace

HeadFactory FindHeadFactory(const Layer& layer) {
  if (DefinitionOf(layer.GetType()).listMoves != nullptr) return CreateStateless<PlanMoves>;
  if (layer.GetNumOutputSlots() == 0) return nullptr;
  if (HasScalarForm(layer)) return CreateScalarHead;
  if (layer.GetType() == LayerType::Gather) return HasWideIndices(layer) ? CreateGather : nullptr;
  if (layer.GetType() == LayerType::TreeEnsemble) return HasConstantTrees(layer) ? CreateTreeEnsemble : nullptr;
  if (layer.GetOutputSlot().GetTensorInfo().type != DataType::Float32 && !IsPackableIntegerProduct(layer) &&
      !PicksIntegers(layer)) {
    return nullptr;
  }
  switch (layer.GetType()) {
    case LayerType::Attention:
      return CreateStateless<PlanAttention>;
    case LayerType::BlockMatMul:
      return IsChecked(layer) && HasWeights(layer, 1) && HasWeights(layer, 2) &&
                     (layer.GetSource(3) == nullptr || HasWeights(layer, 3))
                 ? CreateBlockProduct
                 : nullptr;
    case LayerType::Convolution:
    case LayerType::TransposeConvolution:
      return HasPackableFilter(layer) ? CreateConvolution : nullptr;
    case LayerType::Fourier:
      return HasFourierKernel(layer) ? CreateStateless<PlanFourier> : nullptr;
    case LayerType::FullyConnected:
    case LayerType::MatMul:
      return CreateMatrixProduct;
    case LayerType::GridSample:
      return IsPlainGridSample(layer) ? CreateStateless<PlanGridSample> : nullptr;
    case LayerType::Normalization:
      return layer.GetDescriptor().As<NormalizationDescriptor>().size < int64_t{codegen::kMaxOperands}
                 ? CreateStateless<PlanNormalization>
                 : nullptr;
    case LayerType::LayerNormalization:
      return CreateStateless<PlanLayerNormalization>;
    case LayerType::Pooling:
      return IsPlainPooling(layer) ? CreateStateless<PlanPooling> : nullptr;
    case LayerType::Recurrent:
      return IsPlainRecurrence(layer) ? CreateRecurrent : nullptr;
    case LayerType::Reduce:
      return CreateStateless<PlanReduce>;
    case LayerType::Resize:
      return CreateStateless<PlanResize>;
    case LayerType::RoiAlign:
      return HasWideIndices(layer, 2) ? CreateRoiAlign : nullptr;
    case LayerType::Softmax:
      return CreateStateless<PlanSoftmax>;
    case LayerType::TopK:
      return IsTopOne(layer) ? CreateStateless<PlanTopOne> : nullptr;
    default:
      return nullptr;
  }
}

bool CanBeHead(const Layer& layer) {
  const HeadFactory factory = FindHeadFactory(layer);
  const bool packs = factory == CreateConvolution || factory == CreateMatrixProduct;
  return packs ? WeightForm::Of(Operation(layer)).has_value() : factory != nullptr;
}

bool TakesChain(const Layer& layer) {
  return DefinitionOf(layer.GetType()).listMoves == nullptr && layer.GetNumOutputSlots() == 1 &&
         !HasScalarForm(layer) && !PicksIntegers(layer) &&
         (layer.GetType() != LayerType::Gather || fusion::IsChainable(layer));
}

}  // namespace weft::cpu
