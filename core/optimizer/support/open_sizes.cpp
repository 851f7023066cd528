#include "optimizer/support/open_sizes.h"

#include <algorithm>
#include <cmath>

#include "layers/transpose.h"

namespace weft {
namespace {

/// Marks the axes that a layer changes as unknown.
Ints Forget(Ints sizes, const Ints& axes) {
  if (axes.empty() || !IsKnown(axes)) return {};
  for (const size_t axis : ResolveAxes(axes, sizes.size())) sizes[axis] = kUnknown;
  return sizes;
}

/// For a layer that drops or inserts fixed axes, and leaves the open ones in their order.
Ints KeepOrder(const Ints& input, Shape output) {
  if (std::ranges::count_if(input, IsSymbol) != std::ranges::count(output, kOpen)) return {};
  auto next = input.begin();
  for (int64_t& size : output) {
    if (size != kOpen) continue;
    next = std::find_if(next, input.end(), IsSymbol);
    size = *next++;
  }
  return output;
}

}  // namespace

bool IsSymbol(int64_t size) { return size > kUnknown && size < kUnknown + INT32_MAX; }

Ints OpenSizes::Of(const OutputSlot* tensor) {
  if (tensor->GetTensorInfo().IsFixed()) return ShapeOf(tensor);
  Ints& sizes = sizes_[tensor];
  const Shape& shape = ShapeOf(tensor);
  if (sizes.size() != shape.size()) sizes = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kOpen) sizes[axis] = shape[axis];
    if (shape[axis] == kOpen && !IsSymbol(sizes[axis])) sizes[axis] = NewSymbol();
  }
  return sizes;
}

void OpenSizes::Record(const Layer& layer, const Ints& target) {
  for (const OutputSlot* output : OutputsOf(layer)) {
    if (output->GetTensorInfo().IsFixed()) continue;
    if (layer.GetSource(0) != nullptr && HasRanks(layer)) sizes_[output] = Derive(layer, target);
    Of(output);
  }
}

int64_t OpenSizes::Broadcast(int64_t a, int64_t b) {
  if (a == b || b == 1) return a;
  if (a == 1 || b >= 0) return b;
  if (a >= 0) return a;
  if (!IsSymbol(a) || !IsSymbol(b)) return NewSymbol();
  const auto [entry, isNew] = broadcasts_.try_emplace(std::minmax(a, b));
  if (isNew) {
    entry->second = NewSymbol();
    for (const int64_t part : {a, b}) broadcasts_[{part, entry->second}] = entry->second;
  }
  return entry->second;
}

Ints OpenSizes::Broadcast(const Ints& a, const Ints& b) {
  Ints result = a.size() >= b.size() ? a : b;
  const Ints& shorter = a.size() >= b.size() ? b : a;
  std::transform(shorter.rbegin(), shorter.rend(), result.rbegin(), result.rbegin(),
                 [&](int64_t x, int64_t y) { return Broadcast(x, y); });
  return result;
}

OpenSizes::Product OpenSizes::Multiply(const Ints& sizes) const {
  Product product;
  for (const int64_t size : sizes) {
    const auto named = std::ranges::find(products_, size, &Product::name);
    if (named != products_.end()) {
      product.number *= named->number;
      product.symbols.insert(product.symbols.end(), named->symbols.begin(), named->symbols.end());
    } else if (size >= 0) {
      product.number *= static_cast<double>(size);
    } else if (size != -1) {
      product.symbols.push_back(size);
    }
  }
  return product;
}

int64_t OpenSizes::Divide(Product whole, const Product& part) {
  constexpr size_t kMostProducts = 256;
  for (const int64_t symbol : part.symbols) {
    const auto same = std::ranges::find(whole.symbols, symbol);
    if (same == whole.symbols.end()) return kUnknown;
    whole.symbols.erase(same);
  }
  const bool isExact = whole.number > 0 && whole.number < 0x1p53;
  whole.number /= part.number;
  if (!isExact || part.number == 0 || whole.number != std::floor(whole.number)) return kUnknown;
  if (whole.symbols.empty()) return static_cast<int64_t>(whole.number);
  if (whole.symbols.size() == 1 && whole.number == 1) return whole.symbols.front();
  for (const Product& known : products_) {
    if (known.number == whole.number && std::ranges::is_permutation(known.symbols, whole.symbols)) return known.name;
  }
  whole.name = NewSymbol();
  if (products_.size() < kMostProducts && whole.symbols.size() <= kMaxRank) products_.push_back(whole);
  return whole.name;
}

Ints OpenSizes::DeriveReshape(const Ints& input, Ints target, bool zeroCopiesInput) {
  for (size_t axis = 0; zeroCopiesInput && axis < std::min(target.size(), input.size()); ++axis) {
    if (target[axis] == 0) target[axis] = input[axis];
  }
  if (const auto rest = std::ranges::find(target, -1); rest != target.end())
    *rest = Divide(Multiply(input), Multiply(target));
  return target;
}

Ints OpenSizes::DeriveProduct(const Layer& layer) {
  const auto& flags = layer.GetDescriptor().As<MatMulDescriptor>();
  Ints a = Of(layer.GetSource(0));
  Ints b = Of(layer.GetSource(1));
  if (a.size() < 2 || b.size() < 2) return {};
  if (flags.transposeA) std::swap(a.end()[-1], a.end()[-2]);
  if (flags.transposeB) std::swap(b.end()[-1], b.end()[-2]);
  a.end()[-1] = b.end()[-2] = 1;
  return Broadcast(a, b);
}

Ints OpenSizes::Derive(const Layer& layer, const Ints& target) {
  const Descriptor& descriptor = layer.GetDescriptor();
  const Shape& output = ShapeOf(&layer.GetOutputSlot());
  Ints sizes = Of(layer.GetSource(0));
  if (IsElementwise(layer)) {
    for (size_t i = 1; i < layer.GetNumInputSlots(); ++i) sizes = Broadcast(sizes, Of(layer.GetSource(i)));
    return sizes;
  }
  switch (layer.GetType()) {
    case LayerType::Cumulative:
    case LayerType::Dequantize:
    case LayerType::LayerNormalization:
    case LayerType::Quantize:
    case LayerType::Scatter:
    case LayerType::Softmax:
      return sizes;
    case LayerType::Attention: {
      const auto& attention = descriptor.As<AttentionDescriptor>();
      for (const Ints& order : {attention.queryPermutation, attention.keyPermutation, attention.valuePermutation,
                                attention.outputPermutation}) {
        if (!order.empty()) return {};
      }
      for (const size_t input : {1, 2}) sizes[0] = Broadcast(sizes[0], Of(layer.GetSource(input))[0]);
      if (layer.GetSource(3) != nullptr) sizes = Broadcast(sizes, Of(layer.GetSource(3)));
      return Forget(sizes, {1, 3});
    }
    case LayerType::BlockMatMul:
      return Forget(sizes, {-1});
    case LayerType::Broadcast:
      return Broadcast(sizes, target);
    case LayerType::Concat:
      return Forget(sizes, {descriptor.As<ConcatDescriptor>().axis});
    case LayerType::Convolution:
    case LayerType::Pooling:
    case LayerType::TransposeConvolution:
      std::fill(sizes.begin() + 1, sizes.end(), kUnknown);
      return sizes;
    case LayerType::Gather: {
      const auto axis = static_cast<ptrdiff_t>(ResolveAxis(descriptor.As<GatherDescriptor>().axis, sizes.size()));
      const Ints indices = Of(layer.GetSource(1));
      sizes.insert(sizes.erase(sizes.begin() + axis), indices.begin(), indices.end());
      return sizes;
    }
    case LayerType::MatMul:
      return DeriveProduct(layer);
    case LayerType::Pad:
      return layer.GetSource(3) == nullptr ? Forget(sizes, descriptor.As<PadDescriptor>().axes) : Ints();
    case LayerType::Reduce: {
      const auto& reduce = descriptor.As<ReduceDescriptor>();
      return HasFixedFields(layer) ? KeepOrder(Forget(sizes, reduce.axes), output) : Ints();
    }
    case LayerType::Reshape:
      return DeriveReshape(sizes, target, descriptor.As<ReshapeDescriptor>().zeroCopiesInput);
    case LayerType::Slice:
      return layer.GetSource(3) == nullptr ? Forget(sizes, descriptor.As<SliceDescriptor>().axes) : Ints();
    case LayerType::Split:
      return Forget(sizes, {descriptor.As<SplitDescriptor>().axis});
    case LayerType::Squeeze:
    case LayerType::Unsqueeze:
      return HasFixedFields(layer) ? KeepOrder(sizes, output) : Ints();
    case LayerType::Transpose:
      return Permuted(sizes, PermutationOf(descriptor, sizes.size()));
    default:
      return {};
  }
}

}  // namespace weft
