#include "base/check.h"
#include "inspection/json.h"
#include "weft/inspection.h"

namespace weft {
namespace {

std::string LayerToJson(const LayerProfile& layer) {
  return json::Object({{"name", json::String(layer.name)},
                       {"type", json::String(NameOf(layer.type))},
                       {"backend", json::String(layer.backend)},
                       {"fused", json::Strings(layer.fused)},
                       {"startMs", json::Real(layer.startMs)},
                       {"durationMs", json::Real(layer.durationMs)},
                       {"multiplyAdds", json::Integer(layer.multiplyAdds)},
                       {"bytes", json::Integer(layer.bytes)},
                       {"layerGuid", json::Integer(layer.layerGuid)}});
}

}  // namespace

void AddToMean(std::vector<LayerProfile>& mean, size_t count, const std::vector<LayerProfile>& profile) {
  if (count == 0) mean = profile;
  if (profile.size() != mean.size()) Fail(ErrorCode::InvalidArgument, "the profiles are of different networks");
  const auto total = static_cast<double>(count + 1);
  for (size_t i = 0; i < mean.size(); ++i) {
    mean[i].startMs += (profile[i].startMs - mean[i].startMs) / total;
    mean[i].durationMs += (profile[i].durationMs - mean[i].durationMs) / total;
  }
}

std::string ToJson(const std::vector<LayerProfile>& profile) {
  std::vector<std::string> layers;
  layers.reserve(profile.size());
  for (const LayerProfile& layer : profile) layers.push_back(LayerToJson(layer));
  return json::Array(layers);
}

std::string ToChromeTrace(const std::vector<LayerProfile>& profile) {
  constexpr double kMicrosecondsPerMs = 1000;
  std::vector<std::string> events;
  events.reserve(profile.size());
  for (const LayerProfile& layer : profile) {
    events.push_back(json::Object({{"name", json::String(layer.name.empty() ? NameOf(layer.type) : layer.name)},
                                   {"cat", json::String(layer.backend)},
                                   {"ph", json::String("X")},
                                   {"pid", json::Integer(1)},
                                   {"tid", json::Integer(1)},
                                   {"ts", json::Real(layer.startMs * kMicrosecondsPerMs)},
                                   {"dur", json::Real(layer.durationMs * kMicrosecondsPerMs)},
                                   {"args", LayerToJson(layer)}}));
  }
  return json::Object({{"traceEvents", json::Array(events)}, {"displayTimeUnit", json::String("ms")}});
}

}  // namespace weft
