#pragma once

#include "ahead/call_list.h"
#include "ahead/module.h"
#include "ahead/recorder.h"
#include "inspection/json.h"

namespace weft::ahead {

/// What the variants of one model have in common.
struct Shared {
  Pieces pieces;
  /// For the description, as JSON.
  json::Members ports;
  std::vector<std::string> guards;
};

/// The module for one kind of host. web/src/compile/standalone/machine.ts is its other side.
class Variant {
 public:
  /// Loads and binds the network, whose shapes are fixed, and keeps what a run would do.
  Variant(const Network& network, const codegen::Target& target, const StateOptions& state, Shared& shared);
  Variant(const Variant&) = delete;
  Variant& operator=(const Variant&) = delete;
  ~Variant() = default;

  /// The module, once the shared pieces are laid out.
  Code Finish();

 private:
  /// Calls that the script has made in one go. It checks the guard first, and may pause afterwards.
  struct Part {
    /// Bytes into the list of calls.
    int32_t end = 0;
    int32_t guard = -1;
    Address guarded = Address::None;
  };

  void AddSteps(const Plan& plan, ImageRecorder& recorder);
  void AddGuard(const std::string& description, Address values);
  /// Adds the calls that make the constants, and returns where each batch's end.
  std::vector<int32_t> AddStart();

  Shared* shared_;
  Image image_;
  Constants constants_;
  std::shared_ptr<ModuleWriter> module_ = std::make_shared<ModuleWriter>();
  /// In plain SIMD, so that the constants get the bits that `load` gives them.
  cpu::KernelLibrary startKernels_{{}, module_};
  std::vector<ImageRecorder::Transform> transforms_;
  CallList calls_;
  std::vector<Part> parts_ = {{}};
  /// The inputs, and then the outputs.
  std::vector<Address> ports_;
};

}  // namespace weft::ahead
