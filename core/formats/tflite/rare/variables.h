// Resource variables. A handle is a constant that holds a variable's number, and reading the file follows each
// variable's value from one operator to the next. So a run has no variables, but only tensors and state.
#pragma once

#include <functional>
#include <set>

#include "formats/tflite/graph_reader.h"

namespace weft::tflite {

class ResourceVariables {
 public:
  /// The variables as one network sees them.
  struct Scope {
    /// Set while a graph is read only to see which variables it uses. One that it reads is then taken from `outer`.
    Network* scratch = nullptr;
    Scope* outer = nullptr;
    std::map<int64_t, Value> values;
    std::set<int64_t> assigned;
  };

  void Begin(File& file, const ParseOptions& options, GraphReader& reader, int64_t graph, Network& network);
  void End(Network& network) const;

  /// Whether the file has any.
  bool AreUsed() const { return areUsed_; }
  bool IsInitializer(int64_t graph) const { return initializers_.contains(graph); }
  int64_t NumberOf(const std::string& name);
  /// Throws unless the number is a variable's.
  const std::string& NameOf(int64_t number) const;
  /// Null if it has no value yet.
  Value Find(int64_t number) { return Find(*scope_, number); }
  void Assign(int64_t number, Value value);

  /// Calls `read` with `inner` as the scope.
  void Within(Scope& inner, const std::function<void()>& read);

 private:
  /// A variable that a run changes.
  struct Kept {
    int64_t number;
    Value input;
  };

  static Value Find(Scope& scope, int64_t number);
  void RunInitializers(File& file, GraphReader& reader, Network& network);
  void Keep(File& file, Network& network, int64_t number, const TensorInfo& last);

  bool areUsed_ = false;
  std::set<int64_t> initializers_;
  std::map<std::string, int64_t> numbers_;
  std::vector<std::string> names_;
  Scope main_;
  Scope* scope_ = &main_;
  std::vector<Kept> kept_;
  /// An input that is 0 in the first run alone. Null unless a variable starts from other values than zeros.
  Value hasStarted_ = nullptr;
  BindingId firstId_ = 0;
};

/// Adds an input that is like a tensor of another network.
Value AddStandIn(Network& network, const TensorInfo& info);

}  // namespace weft::tflite
