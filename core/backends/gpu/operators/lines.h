// For layers that work along lines of a tensor. A team of threads shares each line, and a workgroup holds some teams.
#pragma once

#include "backends/gpu/operators/strided.h"
#include "backends/gpu/planner.h"

namespace weft::gpu {

/// A tensor as lines along some of its axes. They are rows if their elements are neighbours, and otherwise columns.
/// With four lanes, a vector holds four elements of a row, or one element each of four columns.
struct LineSizes {
  /// `isAlong` has an entry for each axis.
  LineSizes(const Sizes& sizes, const std::vector<bool>& isAlong, Lanes rowLanes = Lanes::Four,
            Lanes columnLanes = Lanes::Four);

  /// Whether a vector's lanes belong to one line, and so must be joined.
  bool Folds() const { return areRows && lanes == Lanes::Four; }
  /// Of a result with an element for each line.
  Lanes ResultLanes() const { return areRows ? Lanes::One : lanes; }
  /// `(line: u32, k: u32) -> u32`: where a line's vector `k` is.
  std::string AddIndexer(Kernel& kernel) const;

  Strided starts;
  Strided steps;
  bool areRows = false;
  Lanes lanes = Lanes::One;
  /// Four columns in a vector count as one, and so do four elements of a row.
  Size count = 0;
  Size length = 0;
  /// Of one line.
  Size elements = 0;
};

/// For LineSizes: one axis, or with `toEnd` all from there on.
std::vector<bool> Along(int64_t axis, size_t rank, bool toEnd = false);

/// How threads share lines. Where sizes are open, so are these numbers, and one shader serves them all.
struct Teams {
  /// Lines that are too long for one team are cut into parts, if that is allowed. Each part then has a team.
  static Teams For(Size lines, Size length, bool areRows, bool mayCut = false);

  /// For so many elements from each part. Null if the lines are never cut.
  const Tensor* AddScratch(Planner& planner, int64_t perPart, DataType type = DataType::Float32) const;
  /// For a kernel that is needed only where the lines are cut.
  Grid IfCut(Grid whole) const;

  /// Adds `memberOf(thread)`, and `shareOf(group, thread)`, which gives a thread's Share.
  void Declare(Kernel& kernel, const char* vector) const;
  /// `(thread: u32, v: vec4) -> vec4`: joins the vectors of a team's threads, all of which must call it and get the
  /// result. `join` names a function of two vectors. With `folds` it joins the lanes too.
  std::string AddTotal(Kernel& kernel, const char* vector, std::string_view join, Lanes lanes = Lanes::Four,
                       bool folds = false) const;

  Grid grid{0, 0};
  /// The threads in a team, and how far apart their numbers are.
  Size size = 1;
  Size pitch = 1;
  Size lines = 1;
  Size length = 0;
  Size parts = 1;
};

/// Adds an expression in `a` and `b` as a function of two vectors.
std::string AddJoin(Kernel& kernel, const char* vector, const char* expression);

/// The least power of two that is not below the number, or else `most`.
int64_t PowerOfTwoFor(int64_t number, int64_t most = kMostThreads);

}  // namespace weft::gpu
