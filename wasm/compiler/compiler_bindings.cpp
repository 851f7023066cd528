// What compiler.wasm exports. web/src/compile/compiler.ts declares the other side.
#include "ahead/compile.h"
#include "base/text.h"
#include "handles.h"
#include "side_module.h"
#include "values.h"

namespace weft::js {

WEFT_IMPORT(take) void WeftCompilerTake(const char* name, size_t nameBytes, const char* contents, size_t contentBytes);

namespace {

ahead::FixedInputs ToFixedInputs(const val& options) {
  ahead::FixedInputs inputs;
  const auto forEachIn = [&](const char* option, const auto& take) {
    const val entries = options[FromString(option)];
    for (const std::string& key : ToKeys(entries, Text("the option '", option, "'")))
      take(key, entries[FromString(key)], Text("'", key, "' in the option '", option, "'"));
  };
  forEachIn("inputShapes", [&](const std::string& key, const val& value, const std::string& what) {
    Shape& shape = inputs.shapes[key];
    for (const val& size : ToList(value, what)) shape.push_back(ToInteger(size, Text("a size of ", what)));
  });
  forEachIn("dimensions", [&](const std::string& key, const val& value, const std::string& what) {
    inputs.dimensions[key] = ToInteger(value, what);
  });
  forEachIn("constants", [&](const std::string& key, const val& value, const std::string& what) {
    inputs.constants[key] = ToTensor(value, what);
  });
  return inputs;
}

void Compile(ModelHandle* model) {
  const ahead::CompiledModel compiled =
      ahead::Compile(model->recipe->network, ToFixedInputs(Host()[FromString("fixedInputs")]), model->recipe->state);
  const auto give = [](std::string_view name, std::string_view contents) {
    WeftCompilerTake(name.data(), name.size(), contents.data(), contents.size());
  };
  give("description", compiled.description);
  give("weights", compiled.weights);
  for (const auto& [name, module] : compiled.modules) give(name, module);
}

}  // namespace

/// For a model that has been created and not loaded. The rest of its arguments are the host's `fixedInputs`.
WEFT_EXPORT(compile) void WeftCompilerCompile(ModelHandle* model) { Guarded<Compile>::Call(model); }

}  // namespace weft::js
