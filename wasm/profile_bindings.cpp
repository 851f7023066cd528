#include "handles.h"
#include "values.h"
#include "weft/inspection.h"

namespace weft::js {
namespace {

void EnableProfiling(Address handle, bool enabled) {
  auto& model = At<ModelHandle>(handle);
  model.executor->EnableProfiling(enabled);
  model.profiles.clear();
}

void KeepProfile(Address handle) {
  auto& model = At<ModelHandle>(handle);
  model.profiles.push_back(model.executor->GetProfile());
}

val MeanProfile(Address handle) {
  const std::vector<LayerProfile> mean = AverageProfiles(At<ModelHandle>(handle).profiles);
  val profile = val::object();
  profile.set("layers", FromJson(ToJson(mean)));
  profile.set("chromeTrace", FromString(ToChromeTrace(mean)));
  return profile;
}

}  // namespace

EMSCRIPTEN_BINDINGS(profile) {
  Export<EnableProfiling>("enableProfiling");
  Export<KeepProfile>("keepProfile");
  Export<MeanProfile>("meanProfile");
}

}  // namespace weft::js
