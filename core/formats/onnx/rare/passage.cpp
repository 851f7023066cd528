#include "formats/onnx/rare/passage.h"

#include <algorithm>

#include "layers/control_flow.h"

namespace weft::onnx {
namespace {

using Kind = Contents::Kind;

bool AreSingle(SegmentSpan segments) { return std::ranges::all_of(segments, &Segment::IsSingle); }

/// What goes in the place of an optional's missing tensor.
Value Placeholder(const Composer& composer, const TensorInfo& info) {
  Ints sizes = info.shape;
  std::ranges::replace(sizes, kOpen, 0);
  return composer.Fill(composer.List(sizes), 0, info.type);
}

}  // namespace

Passage::Passage(const Contents& first) : kept_(first.kind == Kind::Sequence ? first.segments : Segments()) {
  Admit(first);
}

void Passage::WidenElement(SegmentSpan segments) {
  if (segments.empty()) return;
  const TensorInfo element = ElementOf(segments);
  form_.element = form_.hasElement ? EitherOf(form_.element, element) : element;
  form_.hasElement = true;
}

bool Passage::Admit(const Contents& contents) {
  const Form before = form_;
  if (form_.kind == Kind::Nothing) form_.kind = contents.kind;
  Require(contents.kind == form_.kind || contents.kind == Kind::Nothing,
          "a result can't be both a tensor and a sequence");
  form_.isOptional = form_.isOptional || contents.IsOptional();

  const auto [keptEnd, restStart] = std::ranges::mismatch(kept_, contents.segments);
  const SegmentSpan released(keptEnd, kept_.end());
  const SegmentSpan rest(restStart, contents.segments.end());
  WidenElement(released);
  WidenElement(rest);
  form_.isListed =
      form_.isListed && AreSingle(released) && AreSingle(rest) && released.size() + form_.listed.size() == rest.size();
  form_.listed.clear();
  for (size_t i = 0; form_.isListed && i < rest.size(); ++i) {
    const TensorInfo& earlier = i < released.size() ? released[i].element : before.listed[i - released.size()];
    form_.listed.push_back(EitherOf(earlier, rest[i].element));
  }
  const bool isSame = released.empty() && form_ == before;
  kept_.erase(keptEnd, kept_.end());
  return isSame;
}

std::vector<TensorInfo> Passage::Infos() const {
  std::vector<TensorInfo> infos = IsPacked() ? PackedInfosOf(form_.element) : form_.listed;
  if (form_.kind == Kind::Tensor) infos = {form_.element};
  if (HasFlag()) infos.insert(infos.begin(), TensorInfo{.type = DataType::Bool});
  return infos;
}

Values Passage::Flatten(const SegmentComposer& composer, const Contents& contents, size_t skipped, Value offset) const {
  Body& body = composer.GetBody();
  const SegmentSpan rest = SegmentSpan(contents.segments).subspan(skipped);
  Values tensors;
  if (HasFlag())
    tensors.push_back(contents.IsOptional() ? body.Import(contents.isPresent) : composer.Scalar(1, DataType::Bool));
  if (IsPacked()) {
    const Segment packed = composer.Pack(rest, form_.element, offset);
    tensors.push_back(packed.data);
    if (packed.table != nullptr) tensors.push_back(packed.table);
  } else if (form_.kind == Kind::Tensor && rest.empty()) {
    tensors.push_back(Placeholder(composer, form_.element));
  } else {
    for (const Segment& segment : rest) tensors.push_back(body.Import(segment.Data()));
  }
  return tensors;
}

Values Passage::Flatten(const SegmentComposer& composer, const Contents& contents) const {
  return Flatten(composer, contents, kept_.size(), nullptr);
}

Contents Passage::Restore(const SegmentComposer& composer, std::span<const Value>& tensors) const {
  Body* body = &composer.GetBody();
  std::span<const Value> own = tensors.first(Infos().size());
  tensors = tensors.subspan(own.size());
  Contents contents{form_.kind, kept_};
  if (form_.isOptional) contents.isPresent = {HasFlag() ? own.front() : composer.Scalar(0, DataType::Bool), body};
  if (HasFlag()) own = own.subspan(1);
  if (!IsPacked()) {
    for (Value tensor : own) contents.segments.push_back(Segment::Of({tensor, body}));
  } else if (own.size() == 1) {
    contents.segments.push_back({Segment::Kind::Stack, own[0], nullptr, body, form_.element});
  } else {
    contents.segments.push_back({Segment::Kind::Packed, own[0], own[1], body, form_.element});
  }
  return contents;
}

size_t Passage::CountGrowing(const Contents& before, const Contents& after) const {
  const size_t own = kept_.size();
  const bool onlyAppends = IsPacked() && after.segments.size() > own && after.segments[own] == before.segments[own];
  return onlyAppends ? PackedInfosOf(form_.element).size() : 0;
}

Values Passage::FlattenGrowth(const SegmentComposer& composer, const Contents& before, const Contents& after) const {
  const Segment& grown = before.segments.back();
  return Flatten(composer, after, before.segments.size(),
                 grown.table != nullptr ? composer.Size(grown.data, 0) : nullptr);
}

}  // namespace weft::onnx
