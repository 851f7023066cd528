// Each pass takes a sorted network whose infos are inferred, and keeps them right for the layers that it adds.
// It may leave dead layers, and those that it adds out of order: Optimize tidies up after it.
#pragma once

#include <unordered_set>

#include "weft/optimize.h"

namespace weft {

/// Adds a Debug layer to each tensor that is watched. Being one more reader, it keeps the tensor from being fused away.
void AddDebugLayers(Network& network, const OptimizerOptions& options);

/// Brings the layer that widens large float16 or 8-bit weights next to the products that read them, and has those take
/// weights that are transposed as they are.
void ExposeNarrowWeights(Network& network);

/// Has products widen such weights themselves. No pass before it meets a product with narrow weights.
void TakeOverNarrowWeights(Network& network);

/// Has layers that compute on float16 do so in float32, for which there are fast kernels. Inputs, outputs and watched
/// tensors keep their type.
void ComputeInFloat32(Network& network);

/// Makes products of dequantized tensors integer products, and moves elements as integers.
void KeepIntegers(Network& network);

/// Shortens the way from one quantized tensor to the next, and makes it give the same bits on every backend.
void Requantize(Network& network);

/// Replaces what depends on constants alone with its value, and writes constant inputs into the fields they supply.
void FoldConstants(Network& network);

/// Removes layers that lead to no Output, Debug or Assert layer. Inputs stay.
void RemoveDeadLayers(Network& network);

/// Turns a convolution between TensorFlow's SpaceToBatch and BatchToSpace into a dilated one.
void RecognizeDilation(Network& network);

/// Finds which open dimensions are equal, and with that drops most arithmetic on shapes and needless Broadcasts.
void SimplifyShapes(Network& network);

/// Replaces a Gather or Scatter whose constant indices form runs with Slices and a Concat.
void SliceConstantIndices(Network& network);

/// Keeps one of the layers that compute the same from the same inputs.
void MergeDuplicates(Network& network);

/// Drops layers that change nothing, joins views, and swaps layers for cheaper equivalents.
void SimplifyLayers(Network& network);

/// Replaces activations, normalizations and softmax that are spelled out with their own layers.
void RecognizeFormulas(Network& network);

/// Replaces two matrix products around a softmax with an Attention layer.
void RecognizeAttention(Network& network);

/// Does rotary embeddings and masks in fewer layers, and in ones that MergeDuplicates can share. In a decoder's step,
/// such tiny layers cost more to start than to run.
void ShortenDecoderLayers(Network& network);

/// Pushes Transposes towards the outputs until they cancel, or a layer absorbs them.
void CancelTransposes(Network& network);

/// Replaces the product of one-hot rows and a constant matrix with a Gather.
void GatherOneHotProducts(Network& network);

/// Moves zero padding of the spatial axes into the convolution or pooling that reads it.
void FoldPadding(Network& network);

/// Moves constant multiplies and adds, such as a bias or batch normalization, into the trained product before them.
void FoldScaleAndShift(Network& network);

/// Stops computing channels that the next convolution multiplies only by zeros.
void DropUnreadChannels(Network& network);

/// Moves a pointwise convolution in front of the Resize that enlarges its input, or some of its channels.
void ConvolveBeforeUpsampling(Network& network);

/// Turns a transposed convolution with few outputs, whose windows don't overlap, into a pointwise one with an output
/// for each tap.
void WidenTransposeConvolutions(Network& network);

/// Has a float16 cache grow, and be read by attention, as float16, where ComputeInFloat32 would widen all of it in each
/// run.
void KeepCachesNarrow(Network& network);

/// Gives integer products bytes of this type for an input, in place of int16, and takes the zero point out of the bias.
void MultiplyBytes(Network& network, DataType type);

/// The layers that compute on shapes and constants alone, and so run at binding.
std::unordered_set<const Layer*> FindShapeArithmetic(const Network& network);

/// Divides the layers among the backends, which fuse what they can. Those in `settled` stay as they are.
std::vector<OptimizedNetwork::Partition> AssignBackends(const Network& network,
                                                        const std::vector<std::shared_ptr<const Backend>>& backends,
                                                        std::vector<OptimizedNetwork::Partition> settled = {});

}  // namespace weft
