#include <emscripten/heap.h>

#include "handles.h"
#include "inspection/json.h"
#include "runtime/reports.h"
#include "values.h"
#include "weft/inspection.h"

namespace weft::js {
namespace {

void EnableProfiling(Address handle, bool enabled) {
  auto& model = At<ModelHandle>(handle);
  TheRuntime().EnableProfiling(model.id, enabled);
  model.profiledRuns = 0;
}

void KeepProfile(Address handle) {
  auto& model = At<ModelHandle>(handle);
  AddToMean(model.meanProfile, model.profiledRuns++, ProfileOf(*model.executor));
}

val MeanProfile(Address handle) {
  const std::vector<LayerProfile> mean = std::move(At<ModelHandle>(handle).meanProfile);
  val profile = val::object();
  profile.set("layers", FromJson(ToJson(mean)));
  profile.set("chromeTrace", FromString(ToChromeTrace(mean)));
  const MemoryUse use = MemoryUseOf(*At<ModelHandle>(handle).executor);
  profile.set("memory", FromJson(json::Object({{"weightBytes", json::Integer(use.weightBytes)},
                                               {"workingBytes", json::Integer(use.workingBytes)},
                                               {"heapBytes", json::Integer(emscripten_get_heap_size())}})));
  return profile;
}

}  // namespace

EMSCRIPTEN_BINDINGS(profile) {
  Export<EnableProfiling>("enableProfiling");
  Export<KeepProfile>("keepProfile");
  Export<MeanProfile>("meanProfile");
}

}  // namespace weft::js
