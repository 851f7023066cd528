#include "layers/convolution.h"

#include "base/numbers.h"
#include "layers/product_weights.h"
#include "layers/window.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { InferProductTypes(operation, RequireSameFloatTypes); }

void InferShapes(Operation& operation) {
  const Window window = WindowOf(operation);
  const Shape& weights = operation.InputShape(1);
  const int64_t groups = GroupsOf(operation);
  const int64_t outputs = weights.front();
  Require(groups >= 1 && (outputs == kOpen || outputs % groups == 0), outputs, " outputs can't be shared among ",
          groups, " groups");
  Require(MayBeEqual(operation.InputShape().back(), Volume(Shape{weights.back(), groups})), "the input, ",
          operation.Input().info, ", must have the channels of the weights, ", operation.Input(1).info, ", times ",
          groups, " group(s)");
  if (operation.Has(2)) {
    Require(operation.InputShape(2).size() == 1 && MayBeEqual(operation.InputShape(2)[0], outputs),
            "the bias must be [", outputs, "], but is ", operation.Input(2).info);
  }
  CheckWeightParameters(operation);
  const auto size = IsTransposed(operation) ? &WindowAxis::input : &WindowAxis::output;
  operation.SetShape(ImageShape(operation.InputShape().front(), window, size, outputs));
}

// The two layers join the same pairs of pixels, and differ in which of the pair is read and which is added to.
void Compute(Operation& operation) {
  const Window window = WindowOf(operation);
  const bool isTransposed = IsTransposed(operation);
  const Reals input = Read<double>(operation.Input(0));
  const Reals weights = ReadWeights(operation);
  Reals output = operation.Has(2) ? ReadBroadcast<double>(operation.Input(2), operation.OutputShape())
                                  : Reals(operation.Output().info.ElementCount());
  if (weights.empty()) return Write(operation.Output(), output);

  const auto batches = static_cast<size_t>(operation.InputShape().front());
  const auto channels = static_cast<size_t>(operation.InputShape().back());
  const auto outputs = static_cast<size_t>(operation.OutputShape().back());
  const auto groupChannels = static_cast<size_t>(operation.InputShape(1).back());
  const size_t groupOutputs = outputs / static_cast<size_t>(GroupsOf(operation));
  size_t center = 0;
  for (Indexer at(OutputSizes(window)); at; ++at, ++center) {
    for (const WindowTap& tap : TapsInside(window, *at)) {
      for (size_t batch = 0; batch < batches; ++batch) {
        const double* from =
            input.data() + (batch * (input.size() / batches)) + ((isTransposed ? center : tap.pixel) * channels);
        double* to =
            output.data() + (batch * (output.size() / batches)) + ((isTransposed ? tap.pixel : center) * outputs);
        for (size_t o = 0; o < outputs; ++o) {
          const double* filter = weights.data() + (o * (weights.size() / outputs)) + (tap.kernel * groupChannels);
          const double* group = from + (o / groupOutputs * groupChannels);
          double sum = 0;
          for (size_t c = 0; c < groupChannels; ++c) sum += group[c] * filter[c];
          to[o] += sum;
        }
      }
    }
  }
  Write(operation.Output(), output);
}

int64_t CountMultiplyAdds(const Operation& operation) {
  const Shape& centers = IsTransposed(operation) ? operation.InputShape() : operation.OutputShape();
  return Volume(centers, 0, centers.size() - 1) * Volume(operation.InputShape(1));
}

constexpr LayerDefinition DefinitionWith(std::string_view inputs) {
  return {.inputs = inputs,
          .inferTypes = InferTypes,
          .inferShapes = InferShapes,
          .compute = Compute,
          .countMultiplyAdds = CountMultiplyAdds};
}

}  // namespace

const LayerDefinition kConvolutionLayer = DefinitionWith("input, weights, bias?, weightScale?, weightZeroPoint?");
const LayerDefinition kTransposeConvolutionLayer = DefinitionWith("input, weights, bias?");

}  // namespace weft
