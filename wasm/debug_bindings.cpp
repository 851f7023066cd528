// Debug callbacks, and the searches that are built on them.
#include "base/text.h"
#include "handles.h"
#include "values.h"

namespace weft::js {
namespace {

val FromEvent(const DebugEvent& event) {
  val object = val::object();
  object.set("layerGuid", FromInteger(event.layerGuid));
  object.set("layerName", FromString(event.layerName));
  object.set("slotIndex", val(event.slotIndex));
  object.set("tensorName", FromString(event.tensorName));
  object.set("tensor", FromTensor(event.tensor));
  return object;
}

DebugCallback ToCallback(const val& function) {
  if (IsNullish(function)) return nullptr;
  return [function](const DebugEvent& event) { function(FromEvent(event)); };
}

void Register(const ModelHandle& model) {
  TheRuntime().RegisterDebugCallback(model.id, model.watcher ? model.watcher : model.callback);
}

void SetDebugCallback(Address handle, const val& function) {
  At<ModelHandle>(handle).callback = ToCallback(function);
  Register(At<ModelHandle>(handle));
}

/// With no function, it ends any search.
void Watch(Address handle, const val& function) {
  auto& model = At<ModelHandle>(handle);
  model.watcher = ToCallback(function);
  model.getFinding = nullptr;
  Register(model);
}

template <class Finder>
void Search(ModelHandle& model, const std::shared_ptr<Finder>& finder) {
  model.watcher = [finder](const DebugEvent& event) { (*finder)(event); };
  model.getFinding = [finder] { return finder->GetFinding(); };
  Register(model);
}

void SearchForNonFinite(Address handle) { Search(At<ModelHandle>(handle), std::make_shared<NonFiniteFinder>()); }

void SearchForDifference(Address handle, const val& expected, const val& absolute, const val& relative) {
  std::vector<DebugEvent> events;
  for (const val& event : ToList(expected, "the expected tensors")) {
    ToKeys(event, "an expected tensor");
    const std::string name = ToString(event["tensorName"], "the tensorName of an expected tensor");
    events.push_back(
        {.tensor = ToTensor(event["tensor"], Text("the expected tensor '", name, "'")), .tensorName = name});
  }
  Tolerance tolerance;
  if (!absolute.isUndefined()) tolerance.absolute = ToReal(absolute, "the option 'absolute'");
  if (!relative.isUndefined()) tolerance.relative = ToReal(relative, "the option 'relative'");
  Search(At<ModelHandle>(handle), std::make_shared<DifferenceFinder>(std::move(events), tolerance));
}

val GetFinding(Address handle) {
  const std::optional<Finding> finding = At<ModelHandle>(handle).getFinding();
  if (!finding) return val::undefined();
  val object = FromEvent(finding->event);
  object.set("index", finding->index ? val(*finding->index) : val::undefined());
  object.set("message", FromString(finding->message));
  return object;
}

}  // namespace

EMSCRIPTEN_BINDINGS(debug) {
  Export<SetDebugCallback>("setDebugCallback");
  Export<Watch>("watch");
  Export<SearchForNonFinite>("searchForNonFinite");
  Export<SearchForDifference>("searchForDifference");
  Export<GetFinding>("getFinding");
}

}  // namespace weft::js
