// Decision trees as ONNX has them, with seven kinds of test and a choice for missing values, and how they become a
// TreeEnsemble layer, which has one kind and no choice.
#pragma once

#include "formats/onnx/scope.h"

namespace weft::onnx {

/// These two are in the order of their numbers in TreeEnsemble.
enum class BranchMode : uint8_t { AtMost, Less, AtLeast, Greater, Equal, NotEqual, Member };
enum class Aggregate : uint8_t { Average, Sum, Min, Max };

inline constexpr int32_t kNoMember = -1;

struct Forest {
  /// A branch's index, or -1 - i for leaf i.
  using Way = int32_t;

  struct Branch {
    double value;
    int32_t feature;
    Way ifTrue;
    Way ifFalse;
    /// Further values that count as equal.
    int32_t members = kNoMember;
    BranchMode mode;
    bool isTrueIfMissing;
  };
  /// A link in a list.
  struct Member {
    double value;
    int32_t next;
  };
  /// What a leaf gives to a target.
  struct Vote {
    int32_t leaf;
    int32_t target;
    double weight;
  };

  std::vector<Way> roots;
  std::vector<Branch> branches;
  std::vector<Member> members;
  std::vector<Vote> votes;
  int32_t leaves = 0;
  int32_t targets = 0;

  /// The branches that the roots lead to, each after its children. Throws if they lead in a circle.
  std::vector<Way> ListBranches() const;
};

/// From [rows, features] to [rows, targets], in the type of the rows. The forest's indices must be in range.
Value AddForest(const Node& node, Value rows, Forest forest, Aggregate aggregate);

}  // namespace weft::onnx
