#include "backends/gpu/kernel.h"

#include <algorithm>

#include "backends/gpu/operators/strided.h"
#include "backends/gpu/scope.h"
#include "codegen/wgsl/program.h"
#include "layers/transpose.h"

namespace weft::gpu {
namespace {

/// Two warps or one wavefront, and few enough that a small tensor still spreads over many cores.
constexpr int kThreadsForItems = 64;

/// Dispatches of more groups than one axis allows are folded in two.
constexpr const char* kMainStart = R"(
@compute @workgroup_size($threads)
fn main(@builtin(workgroup_id) groupId: vec3u, @builtin(num_workgroups) groupCounts: vec3u,
        @builtin(local_invocation_index) thread: u32) {
  $uses
  let group = groupId.y * groupCounts.x + groupId.x;
  let item = group * $threads + thread;
  if ($index >= $count) { return; }
)";

/// The first thread to find a fault takes the record, so that its three words belong together.
constexpr const char* kResolveIndex = R"((index: i32, size: u32) -> u32 {
  let position = u32(index) + select(0u, size, (index < 0) & $countsFromEnd);
  if (position >= size) {
    if (atomicAdd(&fault[3], 1u) == 0u) {
      atomicStore(&fault[0], $layer);
      atomicStore(&fault[1], u32(index));
      atomicStore(&fault[2], size);
    }
  }
  return select(0u, position, position < size);
})";

constexpr const char* kReadWholeOrAt = R"((i: u32) -> $vector {
  var at = i;
  if ($isWhole == 0u) { at = $repeated; }
  return $read(at);
})";
constexpr const char* kReadWholeOrRepeated = R"((i: u32) -> $vector {
  var value: $vector;
  if ($isWhole == 0u) { value = $repeated(i); } else { value = $read(i); }
  return value;
})";

/// Finds the element of the result that a head's goes into. That one's formula asks for nothing else of the head.
constexpr const char* kPassOn = R"((index: u32, v: $vector) {
  passedOn = v.$lanes;
  var i = index;
  $moves
  $store(i, $formula(i));
})";
constexpr const char* kWriteEachLane = R"((i: u32, v: $vector) {
  for (var lane = 0u; lane < 4u; lane++) { if (i + lane < $count) { $write(i + lane, $vector(v[lane])); } }
})";

}  // namespace

Sizes SizesOf(const Shape& shape, const TensorInfo& declared) {
  Sizes sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    sizes.push_back(Size::FixedIf(declared.hasRank && declared.shape[axis] != kOpen, shape[axis]));
  return sizes;
}

Grid Grid::Each(Size items) { return {DivideRoundingUp(items, kThreadsForItems), kThreadsForItems, items}; }

const Features& Kernel::GetFeatures() const { return scope_->GetQueue().GetFeatures(); }

Sizes Kernel::SizesOf(const Tensor& tensor) const { return scope_->SizesOf(tensor); }

const Tensor& Kernel::Packed(const Operation& operation, size_t slot) const { return scope_->Packed(operation, slot); }

wgsl::Storage& Kernel::StorageOf(const Buffer* buffer, int64_t bytes) {
  for (auto& [known, storage] : storage_) {
    if (known == buffer) return storage;
  }
  const int64_t pieceBytes = scope_->GetQueue().PieceBytes();
  const int64_t pieces = std::max<int64_t>(DivideRoundingUp(bytes, pieceBytes), 1);
  return storage_.emplace_back(buffer, wgsl::Storage(storage_.size(), pieces, pieceBytes)).second;
}

std::string Kernel::Reader(const Tensor& tensor, Lanes lanes) {
  if (tensor.Room().empty() || scope_->FormulaOf(tensor) != nullptr) return LaidOutReader(tensor, lanes);
  const Strided strided{SizesOf(tensor), LaidOutStridesOf(*this, tensor)};
  return DefineStrided(*this, tensor.info.type, strided, lanes,
                       [&](Lanes each) { return LaidOutReader(tensor, each); });
}

std::string Kernel::LaidOutReader(const Tensor& tensor, Lanes lanes) {
  for (const Defined& defined : defined_) {
    if (defined.tensor == &tensor && defined.lanes == lanes) return defined.name;
  }
  std::string name = Define(tensor, lanes);
  if (name.empty()) name = wgsl::DefineFourByOne(*this, tensor.info.type, LaidOutReader(tensor, Lanes::One));
  defined_.push_back({&tensor, lanes, name});
  return name;
}

std::string Kernel::Define(const Tensor& tensor, Lanes lanes) {
  // The chain asks for the very elements that are being written.
  if (scope_->IsPassedOn(tensor)) {
    return AddFunction(lanes == Lanes::Four ? "(i: u32) -> $vector { return passedOn; }"
                                            : "(i: u32) -> $vector { return $vector(passedOn[i % 4u]); }",
                       {{"vector", VectorOf(tensor.info.type)}});
  }
  const Scope::Node* node = scope_->FormulaOf(tensor);
  if (node == nullptr) {
    const Scope::Place place = scope_->PlaceOf(tensor);
    return StorageOf(place.buffer, place.end).AddReader(*this, place.offset, tensor.info.type, lanes);
  }
  if (node->chain) return DefineChain(*node->chain, lanes);
  if (node->kind == nullptr) return Reader(node->operation->Input(), lanes);
  return node->kind->define(*this, *node->operation, lanes);
}

std::string Kernel::DefineChain(const fusion::Chain& chain, Lanes lanes) {
  const Sizes result = SizesOf(chain.GetResult());
  std::vector<const Tensor*> tensors;
  for (const auto& [tensor, access] : chain.GetOperands()) {
    if (access != fusion::Access::Table) tensors.push_back(tensor);
  }
  std::vector<std::string> operands;
  for (const auto& [tensor, access] : chain.GetOperands())
    operands.push_back(access == fusion::Access::Table ? Reader(*tensor, Lanes::One)
                                                       : BroadcastReader(*tensor, result, lanes, tensors));
  std::string program = wgsl::AddProgram(*this, chain.GetProgram(), operands);
  if (IsFloat(chain.GetResult().info.type)) return program;
  return AddFunction("(i: u32) -> vec4i { return vec4i($program(i)); }", {{"program", program}});
}

std::string Kernel::BroadcastReader(const Tensor& tensor, const Sizes& result, Lanes lanes,
                                    std::span<const Tensor* const> operands) {
  const auto alignedSizesOf = [&](const Tensor& operand) {
    Sizes sizes = SizesOf(operand);
    sizes.insert(sizes.begin(), result.size() - sizes.size(), 1);
    return sizes;
  };
  const Sizes sizes = alignedSizesOf(tensor);
  Strided strided{result, StridesOf(sizes)};
  bool mayRepeat = false;
  bool mustRepeat = false;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto mayBeLonger = [&](const Tensor* other) {
      return other != &tensor && !alignedSizesOf(*other)[axis].Is(1);
    };
    Size& stride = strided.strides[axis];
    if (result[axis].Is(1)) continue;
    if (sizes[axis].Is(1)) {
      stride = 0;
      mustRepeat = true;
    } else if (!sizes[axis].IsFixed() && (operands.empty() || std::ranges::any_of(operands, mayBeLonger))) {
      stride = stride.ZeroIf(sizes[axis].Now() == 1);
      mayRepeat = true;
    }
  }
  const auto reader = [&](Lanes each) { return Reader(tensor, each); };
  if (mustRepeat) return DefineStrided(*this, tensor.info.type, strided, lanes, reader);
  if (!mayRepeat) return reader(lanes);

  // Open sizes are nearly always equal, and then nothing need be divided.
  const bool hasOneCall = lanes == Lanes::One || strided.KeepsFours();
  return AddFunction(hasOneCall ? kReadWholeOrAt : kReadWholeOrRepeated,
                     {{"vector", VectorOf(tensor.info.type)},
                      {"isWhole", Size::Open(Volume(sizes).Now() == Volume(result).Now() ? 1 : 0)},
                      {"read", reader(lanes)},
                      {"repeated", hasOneCall ? strided.IndexOf(*this)
                                              : DefineStrided(*this, tensor.info.type, strided, lanes, reader)}});
}

std::string Kernel::WordReader(const Tensor& tensor, Lanes lanes) {
  const Scope::Place place = scope_->PlaceOf(tensor);
  return StorageOf(place.buffer, place.end).AddWordReader(*this, place.offset, lanes);
}

std::string Kernel::TableReader(std::span<const uint32_t> words) {
  const Size offset = Size::Open(4 * std::ssize(tables_), 16);
  tables_.insert(tables_.end(), words.begin(), words.end());
  tables_.resize(static_cast<size_t>(RoundUp(std::ssize(tables_), 4)));
  if (4 * std::ssize(tables_) > scope_->GetQueue().PieceBytes())
    Fail(ErrorCode::GpuFailed, "its tables are larger than the GPU can bind");
  return StorageOf(nullptr, 0).AddWordReader(*this, offset, Lanes::One);
}

std::string Kernel::IndexResolver(const Operation& operation, bool countsFromEnd) {
  checksIndices_ = true;
  return AddFunction(kResolveIndex, {{"layer", Size::Open(scope_->GetRun().NumberOf(*operation.layer))},
                                     {"countsFromEnd", countsFromEnd}});
}

std::string Kernel::Writer(const Tensor& tensor, Lanes lanes) {
  if (!scope_->IsPassedOn(tensor)) {
    const Scope::Place place = scope_->PlaceOf(tensor);
    return StorageOf(place.buffer, place.end).AddWriter(*this, tensor.info.type, lanes);
  }
  const char* vector = VectorOf(tensor.info.type);
  std::vector<Strided> reorderings;
  for (const Operation* transpose : scope_->GetTransposesAfterHead()) {
    const Sizes strides = StridesOf(SizesOf(transpose->Output()));
    Strided& reordering = reorderings.emplace_back(Strided{SizesOf(transpose->Input()), strides});
    for (size_t axis = 0; const int64_t source : PermutationOf(transpose->descriptor, strides.size()))
      reordering.strides[static_cast<size_t>(source)] = strides[axis++];
  }
  if (lanes == Lanes::Four && !std::ranges::all_of(reorderings, &Strided::KeepsFours)) {
    return AddFunction(kWriteEachLane,
                       {{"vector", vector}, {"count", Volume(SizesOf(tensor))}, {"write", Writer(tensor, Lanes::One)}});
  }
  std::string moves;
  for (const Strided& reordering : reorderings) moves += "i = " + reordering.IndexOf(*this) + "; ";
  AddOnce(IsFloat(tensor.info.type) ? "var<private> passedOn: vec4f;\n" : "var<private> passedOn: vec4i;\n");
  const Tensor& result = scope_->GetResult();
  return AddFunction(kPassOn, {{"vector", vector},
                               {"lanes", lanes == Lanes::Four ? "xyzw" : "xxxx"},
                               {"moves", moves},
                               {"store", Writer(result, lanes)},
                               {"formula", Reader(result, lanes)}});
}

void Kernel::Main(const char* body, Terms terms) {
  // Binding 0 is the uniform buffer, if the text so far or the entry point has an open size.
  const Size count = grid_->items.value_or(grid_->groups);
  const auto isOpen = [](const wgsl::Term& term) {
    const Size* size = std::get_if<Size>(&term.value);
    return size != nullptr && !size->IsFixed();
  };
  const bool hasSizes = !GetOpenSizes().empty() || !count.IsFixed() || std::ranges::any_of(terms, isOpen);
  std::string uses = hasSizes ? "_ = &sizes; " : "";
  int64_t binding = hasSizes ? 1 : 0;
  for (const auto& [buffer, storage] : storage_) {
    uses += storage.Declare(*this, binding);
    binding += storage.CountPieces();
  }
  if (checksIndices_) {
    Add("@group(0) @binding($binding) var<storage, read_write> fault: array<atomic<u32>, 4>;\n",
        {{"binding", binding}});
    uses += "_ = &fault;";
  }
  Add(kMainStart,
      {{"threads", grid_->threads}, {"uses", uses}, {"index", grid_->items ? "item" : "group"}, {"count", count}});
  Add(body, terms);
  Add("\n}\n");
}

std::vector<std::pair<const Buffer*, int64_t>> Kernel::ListBuffers() const {
  std::vector<std::pair<const Buffer*, int64_t>> buffers;
  for (const auto& [buffer, storage] : storage_) buffers.emplace_back(buffer, storage.CountPieces());
  if (checksIndices_) buffers.emplace_back(&scope_->GetRun().GetFaultBuffer(), 1);
  return buffers;
}

}  // namespace weft::gpu
