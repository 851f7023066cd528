#include "draft.h"

#include <cmath>
#include <unordered_set>

#include "graph/inference.h"
#include "recipes.h"

namespace weft::testing {

Draft::Draft(unsigned seed) : Dice(seed) {
  style = {.isChannelsFirst = OneIn(3), .hasOpenDimensions = OneIn(2), .isLarge = OneIn(8)};
  const int64_t kind = Between(0, 19);
  if (kind == 0) style.floats = OneIn(3) ? DataType::Float64 : DataType::Float16;
  style.isQuantized = kind >= 1 && kind <= 4;
  style.hasNaNs = kind >= 5 && kind <= 7;
  style.isHard = kind >= 8 && kind <= 11;
  for (int i = 0; style.hasOpenDimensions && i < 3; ++i) {
    const auto size = [&] { return OneIn(5) ? 1 : Between(2, i == 0 ? 4 : 19); };
    Intern({size(), OneIn(12) ? 0 : size(), size()});
  }
}

void Draft::Grow(int64_t count) {
  for (int64_t tries = 20 * count; count > 0 && tries > 0; --tries) {
    NamedRecipe& recipe = ChooseRecipe(*this);
    if (recipe.nests && depth_ >= 2) continue;
    if (!Try(recipe.apply)) continue;
    ++recipe.uses;
    --count;
  }
}

bool Draft::Try(Recipe recipe) {
  const auto layerCount = static_cast<ptrdiff_t>(network.GetNumLayers());
  const size_t inputCount = inputs[0].size();
  const size_t resultCount = results_.size();
  try {
    Value result = recipe(*this);
    const bool isQuantized = style.isQuantized && TypeOf(result) == DataType::Float32 && !OneIn(5);
    Offer(isQuantized ? ThroughIntegers(*this, result) : result);
    return true;
  } catch (const Error& error) {
    if (error.Code() == ErrorCode::Internal) throw;
  }
  const std::vector<Layer*> layers = network.GetLayers();
  const std::unordered_set<const Layer*> added(layers.begin() + layerCount, layers.end());
  network.RemoveLayers([&](const Layer& layer) { return added.contains(&layer); });
  for (Tensors& each : inputs) each.resize(inputCount);
  results_.resize(resultCount);
  return false;
}

// Values that are far from overflowing leave no doubt about which results are NaN.
Value Draft::Offer(Value tensor) {
  for (size_t i = 0; i < kCases; ++i) {
    const Tensor& value = ValueOf(tensor, i);
    Require(value.info.ElementCount() <= (style.isLarge ? 30'000 : 4000) && value.info.shape.size() <= 6, "too large");
    Require(value.info.ElementCount() > 0 || i > 0, "empty");
    if (!IsFloat(value.info.type)) continue;
    const bool mayBeNaN = style.hasNaNs && i == kCases - 1;
    const double limit = style.isHard ? 1e12 : 1000;
    for (const double element : Read<double>(value))
      Require(std::abs(element) < limit || (mayBeNaN && std::isnan(element)), "wild");
  }
  return results_.emplace_back(tensor);
}

void Draft::AddOutputs() {
  BindingId id = 0;
  for (const Layer* layer : network.GetLayers()) {
    for (Value tensor : OutputsOf(*layer)) {
      const bool isLoose = tensor->GetConnections().empty() && std::ranges::count(results_, tensor) > 0;
      // A second reader inside a pattern should stop its rewriting.
      if (isLoose || OneIn(40)) network.AddOutputLayer(id++, tensor);
    }
  }
}

Subgraph Draft::Nest(const std::vector<Value>& arguments,
                     const std::function<std::vector<Value>(Draft&, const std::vector<Value>&)>& build) {
  Draft inner(static_cast<unsigned>(Between(0, INT32_MAX)));
  inner.style = style;
  inner.symbols_ = symbols_;
  inner.depth_ = depth_ + 1;
  std::vector<Value> parameters;
  for (Value argument : arguments) {
    const std::array values = {ValueOf(argument, 0), ValueOf(argument, 1), ValueOf(argument, 2)};
    TensorInfo declared = argument->GetTensorInfo();
    if (!declared.shape.empty() && OneIn(3)) declared.shape[0] = kOpen;
    parameters.push_back(inner.Offer(inner.AddInput(declared, values)));
  }
  BindingId id = 0;
  for (Value result : build(inner, parameters)) inner.network.AddOutputLayer(id++, result);
  return std::make_shared<Network>(std::move(inner.network));
}

Layer& Draft::AddLayer(const Descriptor& descriptor, const Producers& sources) {
  Layer& layer = *network.AddLayer(descriptor, sources, Text("L", network.GetNumLayers()));
  InferOutputs(layer);
  for (TensorsBySlot& tensors : tensors_) Interpret(layer, tensors);
  return layer;
}

Value Draft::AddInput(TensorInfo declared, const std::array<Tensor, kCases>& values) {
  const Layer* layer =
      network.AddInputLayer(std::ssize(inputs[0]), std::move(declared), Text("L", network.GetNumLayers()));
  InferOutputs(*layer);
  for (size_t i = 0; i < kCases; ++i) tensors_.at(i)[&layer->GetOutputSlot()] = inputs.at(i).emplace_back(values.at(i));
  return &layer->GetOutputSlot();
}

Value Draft::Input(const Shape& shape, DataType type, const std::function<double(size_t)>& element) {
  Require(depth_ == 0, "a subgraph has all its inputs");
  std::array<Tensor, kCases> values;
  for (size_t i = 0; i < kCases; ++i) {
    Shape sizes = shape;
    for (int64_t& size : sizes) size = Resolve(size, i);
    Require(Volume(sizes) <= 30'000, "too large");
    Reals elements(static_cast<size_t>(Volume(sizes)));
    for (double& each : elements) each = element(i);
    values.at(i) = MakeTensor({.shape = sizes, .type = type}, elements);
  }
  TensorInfo declared{.shape = shape, .type = type};
  for (int64_t& size : declared.shape) size = size < 0 || (style.hasOpenDimensions && OneIn(12)) ? kOpen : size;
  if (style.hasOpenDimensions && OneIn(60)) declared = {.type = type, .hasRank = false};
  return AddInput(declared, values);
}

Value Draft::Input(const Shape& shape, Hardship hardship) {
  // A region is some whole pixels.
  const int64_t pixel = shape.empty() ? 1 : std::max<int64_t>(shape.back(), 1);
  const double fill = style.isHard ? OneOf({-1e4, 1e6, -1e9}) : 200;
  const double flat = Real();
  int64_t left = 0;
  int64_t region = 0;
  return Input(shape, style.floats, [&](size_t) -> double {
    if (left-- == 0) {
      left = (pixel * Between(1, Among({3, 60}))) - 1;
      region = Between(0, 2);
    }
    if (hardship == Hardship::Mask) return static_cast<double>(region == 2 ? Between(0, 1) : region);
    if (hardship == Hardship::Regions) return region == 2 ? Real() : flat * static_cast<double>(region);
    if (hardship == Hardship::Offset) return 300 + Real();
    return region == 0 ? fill : Real();
  });
}

Value Draft::Input(const Shape& shape) {
  using enum Hardship;
  if (style.isHard && !OneIn(4)) return Input(shape, OneOf({Mask, Regions, Offset, Outliers}));
  const double spread = OneIn(4) ? 4 : 1;
  const bool hasTies = OneIn(8);
  const int64_t rarity = Among({5, 40, 300});
  Value input = Input(shape, style.floats, [&](size_t inCase) {
    if (style.hasNaNs && inCase == kCases - 1 && OneIn(rarity)) return std::nan("");
    return hasTies ? static_cast<double>(Between(-4, 4)) / 2 : spread * Real();
  });
  return style.isQuantized && !OneIn(6) ? ThroughIntegers(*this, input) : input;
}

Value Draft::Constant(Shape shape, double spread) {
  for (int64_t& size : shape) size = size < 0 ? 1 : size;
  Require(Volume(shape) <= 100'000, "too large");
  return Constant(RandomTensor(shape, spread, style.floats));
}

Value Draft::Integers(const Ints& values, DataType type) {
  return Constant(MakeTensor({.shape = {std::ssize(values)}, .type = type}, values));
}

Value Draft::Indices(const Shape& shape, int64_t size) {
  const DataType type = OneIn(2) ? DataType::Int32 : DataType::Int64;
  const bool wraps = OneIn(3);
  const auto below = [&](int64_t limit) {
    return static_cast<double>(Between(wraps ? -limit : 0, std::max<int64_t>(limit - 1, 0)));
  };
  if (depth_ == 0 && (std::ranges::any_of(shape, [](int64_t each) { return each < 0; }) || OneIn(2)))
    return Input(shape, type, [&](size_t inCase) { return below(Resolve(size, inCase)); });
  Shape fixed = shape;
  for (int64_t& each : fixed) each = Least(each);
  Reals values(static_cast<size_t>(Volume(fixed)));
  for (double& value : values) value = below(Least(size));
  return Constant(MakeTensor({.shape = fixed, .type = type}, values));
}

Value Draft::Operand(const Shape& shape) {
  Value earlier =
      OneIn(4) ? nullptr : Find([&](Value each) { return TypeOf(each) == style.floats && ShapeOf(each) == shape; });
  if (earlier != nullptr) return earlier;
  return depth_ == 0 && OneIn(2) ? Input(shape) : Constant(shape);
}

Value Draft::Find(const std::function<bool(Value)>& fits) {
  Value found = nullptr;
  for (auto next = results_.rbegin(); next != results_.rend(); ++next) {
    if (!fits(*next)) continue;
    found = *next;
    if (!OneIn(3)) break;
  }
  return found;
}

Value Draft::Floats(int64_t leastRank, int64_t mostRank) {
  const auto isFloat = [&](Value each) { return TypeOf(each) == style.floats; };
  const auto hasRank = [&](Value each) {
    return isFloat(each) && std::cmp_greater_equal(RankOf(each), leastRank) &&
           std::cmp_less_equal(RankOf(each), mostRank);
  };
  if (Value found = OneIn(12) ? nullptr : Find(hasRank)) return found;
  const int64_t rank = std::clamp(Among({0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5}), leastRank, mostRank);
  if (Value other = depth_ == 0 && OneIn(2) ? nullptr : Find(isFloat)) {
    const int64_t missing = rank - static_cast<int64_t>(RankOf(other));
    if (missing > 0) return Add(UnsqueezeDescriptor{AllAxes(static_cast<size_t>(missing))}, {other});
    Shape shape(static_cast<size_t>(rank), 0);
    if (rank > 0) shape.back() = -1;
    return Add(ReshapeDescriptor{shape, true}, {other});
  }
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool isBatch = axis == 0 && rank > 2;
    const int64_t size = axis == rank - 1 && !OneIn(6) ? Size() : SizeOrSymbol();
    shape.push_back(isBatch ? (symbols_.empty() || OneIn(2) ? Among({1, 1, 2, 3}) : -2) : size);
    if (rank > 3 && axis < rank - 1 && size > 14 && !isBatch) shape.back() = Between(3, rank == 4 ? 14 : 6);
  }
  return Offer(Input(shape));
}

Value Draft::Anything(int64_t leastRank) {
  Value found = Find([&](Value each) { return std::cmp_greater_equal(RankOf(each), leastRank); });
  return found != nullptr ? found : Floats(leastRank);
}

int64_t Draft::Size() {
  if (style.isLarge && !OneIn(4)) return Among({16, 24, 31, 32, 33, 40, 48, 64, 67, 96, 130});
  return OneIn(3) ? Among({1, 4, 8, 16, 17, 32, 33}) : Between(1, 13);
}

int64_t Draft::SizeOrSymbol() {
  return !symbols_.empty() && OneIn(2) ? -2 - Between(0, std::ssize(symbols_) - 1) : Size();
}

Shape Draft::ShapeOf(Value tensor) {
  Shape shape = ValueOf(tensor).info.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Sizes sizes{};
    for (size_t i = 0; i < kCases; ++i) {
      const Shape& own = ValueOf(tensor, i).info.shape;
      sizes.at(i) = axis < own.size() ? own[axis] : 1;
    }
    shape[axis] = Intern(sizes);
  }
  return shape;
}

int64_t Draft::Least(int64_t size) const { return std::min({Resolve(size, 0), Resolve(size, 1), Resolve(size, 2)}); }

int64_t Draft::AxisOf(Value tensor) {
  const auto rank = static_cast<int64_t>(RankOf(tensor));
  return rank == 0 || OneIn(3) ? -1 : Between(-rank, rank - 1);
}

int64_t Draft::Intern(const Sizes& sizes) {
  if (std::ranges::min(sizes) == std::ranges::max(sizes)) return sizes[0];
  const int64_t index = std::ranges::find(symbols_, sizes) - symbols_.begin();
  if (index == std::ssize(symbols_)) symbols_.push_back(sizes);
  return -2 - index;
}

int64_t Draft::Resolve(int64_t size, size_t inCase) const {
  return size >= 0 ? size : symbols_.at(static_cast<size_t>(-2 - size)).at(inCase);
}

}  // namespace weft::testing
