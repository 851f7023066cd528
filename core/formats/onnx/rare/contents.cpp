#include "formats/onnx/rare/contents.h"

#include <algorithm>

#include "formats/onnx/sequences.h"

namespace weft::onnx {

Contents ContentsOf(const Node& node, Body& body, Value value) {
  const Container* container = body.FindContainer(value);
  if (container == nullptr) return {Contents::Kind::Tensor, {Segment::Of({value, &body})}};
  Contents contents = container->contents ? *container->contents : Contents();
  for (const Item item : container->items) contents.segments.push_back(Segment::Of(item));
  constexpr size_t kBytesPerSegment = 128;
  node.GetScope().GetModel().expansion.ChargeBytes(contents.segments.size(), kBytesPerSegment);
  return contents;
}

Value ValueOf(Body& body, Contents contents) {
  const Segments& segments = contents.segments;
  if (contents.IsOptional() || std::ssize(segments) > kMaxListLength ||
      !std::ranges::all_of(segments, &Segment::IsSingle))
    return body.AddContainer({.contents = std::make_shared<Contents>(std::move(contents))});
  if (contents.kind == Contents::Kind::Tensor) return body.Import(segments.front().Data());
  Items items;
  for (const Segment& segment : segments) items.push_back(segment.Data());
  return body.AddContainer({std::move(items)});
}

Contents Unwrap(const Node& node, Contents contents) {
  constexpr const char* kFault = "the optional is empty";
  Require(contents.kind != Contents::Kind::Nothing, kFault);
  const SegmentComposer composer(node);
  if (contents.IsOptional()) composer.Assert(composer.GetBody().Import(std::exchange(contents.isPresent, {})), kFault);
  return contents;
}

}  // namespace weft::onnx
