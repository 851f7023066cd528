// Model files, which JavaScript hands over in pieces, so that neither side holds one whole.
#include "descriptor_values.h"
#include "formats/model_receiver.h"
#include "handles.h"
#include "values.h"

namespace weft::js {
namespace {

struct ReceiverHandle {
  ModelReceiver receiver;
  /// JavaScript names these by their indices, since a location need not be valid UTF-8.
  std::vector<std::string> locations;
  /// The present piece.
  common::GrowingBytes piece;
};

ModelReceiver& ReceiverAt(Address handle) { return At<ReceiverHandle>(handle).receiver; }

Address CreateReceiver() { return AddressOf(new ReceiverHandle); }

void DeleteReceiver(Address handle) { delete &At<ReceiverHandle>(handle); }

/// The model's own file has the index -1.
void BeginFile(Address handle, int index, double bytes, bool isSure) {
  const ModelReceiver::FileSize size{static_cast<int64_t>(bytes), isSure};
  if (index < 0) {
    ReceiverAt(handle).Begin(size);
  } else {
    ReceiverAt(handle).BeginExternal(At<ReceiverHandle>(handle).locations.at(static_cast<size_t>(index)), size);
  }
}

void AppendToFile(Address handle, const val& bytes, size_t size) {
  common::GrowingBytes& piece = At<ReceiverHandle>(handle).piece;
  piece.Reserve(size);
  std::byte* start = piece.Bytes().data();
  Host().call<void>("write", bytes, val(AddressOf(start)));
  ReceiverAt(handle).Append({start, size});
}

val EndModelFile(Address handle) {
  return FromStrings(At<ReceiverHandle>(handle).locations = ReceiverAt(handle).EndModel());
}

Address Parse(Address handle, const val& customOperators, const val& choices) {
  ParseOptions options{.exposesVariables = choices["exposesVariables"].isTrue()};
  for (const std::string& name : ToKeys(customOperators, "the custom operators")) {
    options.customOperators[name] = ToCustomOperator(customOperators[name]);
  }
  if (!IsNullish(choices["signature"])) options.signature = ToString(choices["signature"], "the option 'signature'");
  for (const std::string& name : ToKeys(choices["inputShapes"], "the option 'inputShapes'")) {
    Shape& shape = options.inputShapes[name];
    for (const val& size : ToList(choices["inputShapes"][name], "a shape in 'inputShapes'")) {
      shape.push_back(ToInteger(size, "a size in 'inputShapes'"));
    }
  }
  return AddressOf(new NetworkHandle{ReceiverAt(handle).Read(options)});
}

}  // namespace

EMSCRIPTEN_BINDINGS(file) {
  Export<CreateReceiver>("createReceiver");
  Export<DeleteReceiver>("deleteReceiver");
  Export<BeginFile>("beginFile");
  Export<AppendToFile>("appendToFile");
  Export<EndModelFile>("endModelFile");
  Export<Parse>("parse");
}

}  // namespace weft::js
