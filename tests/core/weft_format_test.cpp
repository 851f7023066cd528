#include "formats/weft/weft_format.h"

#include <algorithm>
#include <random>

#include "api_support.h"
#include "base/overloaded.h"
#include "formats/weft/schema.h"
#include "graph/equality.h"
#include "graph/layer_definition.h"
#include "layers/control_flow.h"

namespace weft::api_test {
namespace {

using Bytes = std::vector<std::byte>;

/// Makes networks that need not make sense: a file keeps whatever it is given.
class RandomNetworks {
 public:
  explicit RandomNetworks(uint32_t seed) : engine_(seed) {}

  Network Around(LayerType type) {
    Network network;
    const Descriptor descriptor(type);
    for (const Field& field : descriptor.Fields()) Fill(field);
    Layer* layer = network.AddLayer(descriptor, {}, Name());
    layer->isAuxiliary = Below(2) == 0;
    const size_t inputCount = layer->GetNumInputSlots() + (SignatureOf(type).isVariadic ? Below(3) : 0);
    for (size_t i = 0; i < inputCount; ++i) {
      InputSlot& input = layer->GetInputSlot(i);
      if (Below(4) > 0) network.AddConstantLayer(Value(), Name())->GetOutputSlot().Connect(input);
    }
    for (size_t i = 0; i < layer->GetNumOutputSlots(); ++i) {
      layer->GetOutputSlot(i).name = Name();
      if (Below(4) > 0) layer->GetOutputSlot(i).SetTensorInfo(OpenInfo());
      network.AddOutputLayer(Integer(), layer->GetOutputSlot(i), Name());
    }
    if (const auto* custom = descriptor.If<CustomDescriptor>()) {
      options.customOperators[custom->name] = std::make_shared<CustomOperator>();
    }
    return network;
  }

  size_t Below(size_t limit) { return engine_() % limit; }

  ParseOptions options;

 private:
  int64_t Integer() { return static_cast<int64_t>(engine_()); }
  double Real() {
    return Below(8) == 0 ? -std::numeric_limits<double>::infinity() : static_cast<double>(Integer()) / 7e17;
  }

  template <class List, class Make>
  List Several(Make make) {
    List list(Below(4), {});
    for (auto& item : list) item = static_cast<typename List::value_type>(make());
    return list;
  }
  std::string Name() {
    return Several<std::string>([&] { return Below(256); });
  }
  Ints Integers() {
    return Several<Ints>([&] { return Integer(); });
  }
  Reals RealList() {
    return Several<Reals>([&] { return Real(); });
  }

  TensorInfo FixedInfo() {
    return {.shape = Several<Shape>([&] { return Below(5); }),
            .type = static_cast<DataType>(Below(EnumerationOf(DataType{}).Names().size()))};
  }
  TensorInfo OpenInfo() {
    TensorInfo info = FixedInfo();
    if (info.shape.empty()) info.hasRank = Below(2) == 0;
    if (info.shape.empty() || Below(2) == 0) return info;
    info.shape.front() = kOpen;
    info.dimensionNames.resize(info.shape.size());
    info.dimensionNames.front() = Name();
    return info;
  }
  Tensor Value() {
    Tensor tensor = Tensor::Zeros(FixedInfo());
    for (std::byte& byte : tensor.Bytes()) byte = static_cast<std::byte>(Below(256));
    return tensor;
  }

  void Fill(const Field& field) {
    std::visit(Overloaded{
                   [&](bool* value) { *value = Below(2) == 0; },
                   // Small, since some count a layer's outputs.
                   [&](int64_t* value) { *value = static_cast<int64_t>(Below(12)) - 4; },
                   [&](double* value) { *value = Real(); },
                   [&](std::optional<double>* value) { *value = Below(2) == 0 ? std::optional(Real()) : std::nullopt; },
                   [&](std::string* value) { *value = Name(); },
                   [&](Ints* value) { *value = Integers(); },
                   [&](Reals* value) { *value = RealList(); },
                   [&](EnumReference value) { *value.value = Below(value.enumeration->Names().size()); },
                   [&](Tensor* value) { *value = Value(); },
                   [&](Subgraph* value) {
                     if (Below(8) > 0) *value = std::make_shared<Network>(Around(LayerType::Convolution));
                   },
                   [&](Attributes* value) {
                     *value = {{"a", Integer()},  {"b", Real()},     {"c", Name()},
                               {"d", Integers()}, {"e", RealList()}, {Name(), Value()}};
                   },
               },
               field.value);
  }

  std::mt19937_64 engine_;
};

/// Holds each layer that it visits to the next one of the original network.
class Comparer : public Strategy {
 public:
  explicit Comparer(const Network& original) : originals_(original.GetLayers()) {}

  void ExecuteStrategy(const Layer& layer) override {
    const Layer& original = *originals_.at(visited++);
    EXPECT_EQ(layer.GetName(), original.GetName());
    EXPECT_EQ(layer.isAuxiliary, original.isAuxiliary);
    EXPECT_TRUE(layer.GetDescriptor() == original.GetDescriptor());
    EXPECT_EQ(layer.GetNumInputSlots(), original.GetNumInputSlots());
    ASSERT_EQ(layer.GetNumOutputSlots(), original.GetNumOutputSlots());
    for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) {
      EXPECT_EQ(layer.GetOutputSlot(i).name, original.GetOutputSlot(i).name);
      EXPECT_EQ(layer.GetOutputSlot(i).GetTensorInfo(), original.GetOutputSlot(i).GetTensorInfo());
    }
  }

  size_t visited = 0;

 private:
  std::vector<Layer*> originals_;
};

TEST(WeftFormat, KeepsEveryTypeOfLayer) {
  RandomNetworks random(1);
  for (const LayerType type : kLayerTypes) {
    SCOPED_TRACE(NameOf(type));
    for (int round = 0; round < 6; ++round) {
      const Network original = random.Around(type);
      const Bytes bytes = Serialize(original);
      const Network copy = ParseModel(bytes, random.options);
      Comparer comparer(original);
      copy.ExecuteStrategy(comparer);
      EXPECT_EQ(comparer.visited, original.GetNumLayers());
      EXPECT_TRUE(AreEqual(copy, original));
      EXPECT_EQ(Serialize(copy), bytes);
    }
  }
}

Network TiedWeights() {
  Network network;
  const Tensor weights = Floats({3}, {1.5F, 2.5F, 3.5F});
  const Layer* input = network.AddInputLayer(0, {.shape = {3}}, "x");
  const Layer* sum = network.AddElementwiseBinaryLayer({}, {input, network.AddConstantLayer(Floats({1}, {7}))});
  for (int i = 0; i < 2; ++i) sum = network.AddElementwiseBinaryLayer({}, {sum, network.AddConstantLayer(weights)});
  network.AddOutputLayer(0, network.AddPadLayer({.before = {1}, .after = {0}, .mode = PadMode::Edge}, {sum}, "pad"));
  return network;
}

TEST(WeftFormat, StoresSharedWeightsOnceAndAligned) {
  const Bytes bytes = Serialize(TiedWeights());
  const Tensor weights = Floats({3}, {1.5F, 2.5F, 3.5F});
  const auto found = std::ranges::search(bytes, weights.Bytes());
  EXPECT_EQ((found.begin() - bytes.begin()) % kWeftAlignment, 0);
  EXPECT_EQ(found.end(), bytes.end());
}

TEST(WeftFormat, GivesTheSameBytesAfterInference) {
  Network network = TiedWeights();
  network.InferTensorInfos();
  EXPECT_EQ(Serialize(network), Serialize(TiedWeights()));
}

TEST(WeftFormat, ReadsFromAnyAddress) {
  Bytes bytes = Serialize(TiedWeights());
  bytes.insert(bytes.begin(), std::byte{});
  EXPECT_TRUE(AreEqual(ParseModel(std::span(bytes).subspan(1)), TiedWeights()));
}

Bytes WithWordReplaced(const std::string& word, const std::string& replacement) {
  Bytes bytes = Serialize(TiedWeights());
  const auto found = std::ranges::search(bytes, std::as_bytes(std::span(word)));
  std::ranges::copy(std::as_bytes(std::span(replacement)), found.begin());
  return bytes;
}

TEST(WeftFormat, RefusesWhatItDoesNotKnowByName) {
  const std::pair<std::string, std::string> changes[] = {
      {"Pad", "Mad"}, {"before", "behind"}, {"edge", "edgy"}, {"float32", "float99"}};
  for (const auto& change : changes) {
    const Bytes bytes = WithWordReplaced(change.first, change.second);
    EXPECT_TRUE(Fails([&] { ParseModel(bytes); }, ErrorCode::Unsupported, "'" + change.second + "'"));
  }
}

Bytes Finish(flatbuffers::FlatBufferBuilder& builder, uint32_t version,
             const std::vector<flatbuffers::Offset<file::Node>>& nodes) {
  file::FinishSizePrefixedFileBuffer(builder,
                                     file::CreateFile(builder, version, 0, file::CreateGraphDirect(builder, &nodes)));
  const auto flat = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  Bytes bytes(flat.begin(), flat.end());
  bytes.resize(bytes.size() + kWeftAlignment);
  return bytes;
}

/// A file of Softmax layers that list no field, and all refer to one name.
Bytes HandMadeFile(uint32_t version, size_t layerCount = 1, const std::string& name = "bare") {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector<flatbuffers::Offset<file::Value>> fields;
  const std::vector<file::Connection> inputs;
  const std::vector outputs = {file::CreateSlot(builder)};
  const std::vector nodes(layerCount,
                          file::CreateNodeDirect(builder, "Softmax", name.c_str(), &fields, &inputs, &outputs));
  return Finish(builder, version, nodes);
}

TEST(WeftFormat, GivesAMissingFieldItsDefault) {
  EXPECT_TRUE(ParseModel(HandMadeFile(1)).GetLayers().at(0)->GetDescriptor() == SoftmaxDescriptor{});
}

TEST(WeftFormat, RefusesANewerVersionByName) {
  EXPECT_TRUE(Fails([] { ParseModel(HandMadeFile(99)); }, ErrorCode::Unsupported, "version 99"));
}

TEST(WeftFormat, RefusesAFileThatWouldGrowWithoutBound) {
  const Bytes bytes = HandMadeFile(1, 1000, std::string(100'000, 'n'));
  EXPECT_TRUE(Fails([&] { ParseModel(bytes); }, ErrorCode::InvalidModel, "over and over"));
}

TEST(WeftFormat, ChecksTheNamesOfDimensions) {
  Network network;
  network.AddInputLayer(0, {.shape = {kOpen}, .dimensionNames = {"batch"}});
  Bytes bytes = Serialize(network);
  const auto name = std::ranges::search(bytes, std::as_bytes(std::span(std::string_view("batch"))));
  // The top byte of its length.
  name.begin()[-1] = std::byte{1};
  EXPECT_TRUE(Fails([&] { ParseModel(bytes); }, ErrorCode::InvalidModel, "names of its dimensions"));
}

TEST(WeftFormat, RefusesASharedListOfNamesAtItsFirstUse) {
  // Going through the list once for each slot would take 2^34 steps.
  constexpr size_t kCount = 1 << 17;
  flatbuffers::FlatBufferBuilder builder;
  const std::vector names(kCount, builder.CreateString("n"));
  const auto slot = file::CreateSlot(builder, 0, file::CreateInfoDirect(builder, "float32", nullptr, true, &names));
  const std::vector outputs(kCount, slot);
  const std::vector<flatbuffers::Offset<file::Value>> fields;
  const std::vector<file::Connection> inputs;
  const std::vector<flatbuffers::Offset<file::Slot>> one = {slot};
  const std::vector nodes = {file::CreateNodeDirect(builder, "Softmax", "", &fields, &inputs, &one),
                             file::CreateNodeDirect(builder, "Split", "", &fields, &inputs, &outputs)};
  // Spare bytes, so that the number of tables is in proportion to the file.
  builder.CreateVector(Ints(kCount));
  EXPECT_TRUE(Fails([&] { ParseModel(Finish(builder, 1, nodes)); }, ErrorCode::InvalidModel, "131072 names"));
}

TEST(WeftFormat, ListsEveryMissingCustomOperator) {
  Network network;
  network.AddCustomLayer({.name = "First"});
  network.AddCustomLayer({.name = "Second"});
  EXPECT_TRUE(Fails([&] { ParseModel(Serialize(network)); }, ErrorCode::Unsupported, "First, Second"));
}

TEST(WeftFormat, ReadsTheDeepestNestingThatItWrites) {
  const auto wrap = [](Network inner) {
    Network outer;
    outer.AddLoopLayer({.body = std::make_shared<Network>(std::move(inner))});
    return outer;
  };
  Network network = TiedWeights();
  for (int depth = 0; depth < kMaxSubgraphDepth; ++depth) network = wrap(std::move(network));
  EXPECT_TRUE(AreEqual(ParseModel(Serialize(network)), network));
  const Network deeper = wrap(std::move(network));
  EXPECT_TRUE(Fails([&] { Serialize(deeper); }, ErrorCode::LimitExceeded, "nested"));
}

TEST(WeftFormat, RefusesAFileThatIsCutAnywhere) {
  const Bytes bytes = Serialize(TiedWeights());
  for (size_t size = 0; size < bytes.size(); ++size) {
    const Bytes cut(bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(size));
    EXPECT_TRUE(Fails([&] { ParseModel(cut); }, ErrorCode::InvalidModel, size < 12 ? "bytes" : "cut short"));
  }
}

TEST(WeftFormat, ReadsOrRefusesADamagedFile) {
  RandomNetworks random(2);
  size_t refused = 0;
  for (const LayerType type : {LayerType::Custom, LayerType::If, LayerType::Split, LayerType::Activation}) {
    const Bytes intact = Serialize(random.Around(type));
    for (int round = 0; round < 400; ++round) {
      Bytes bytes = intact;
      bytes[random.Below(bytes.size())] ^= static_cast<std::byte>(1U << random.Below(8));
      try {
        ParseModel(bytes, random.options);
      } catch (const Error& error) {
        ++refused;
        const std::array codes = {ErrorCode::InvalidModel, ErrorCode::Unsupported, ErrorCode::LimitExceeded};
        EXPECT_NE(std::ranges::find(codes, error.Code()), codes.end()) << error.what();
      }
    }
  }
  EXPECT_GT(refused, 400U);
}

}  // namespace
}  // namespace weft::api_test
