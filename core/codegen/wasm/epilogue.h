#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

/// The end of a kernel: runs a program on a block of results, and stores them.
class Epilogue {
 public:
  /// `destination` is the address of a Destination. Unless it is kArgument, `stride` is that of the output and of every
  /// full operand, in elements.
  Epilogue(Function& f, const Program& program, Int destination, int32_t stride);

  /// The block starts at `row` and `column` and has a Vec for each row, of which the first `lanes` are real. Its
  /// rows are `rowSpacing` apart.
  void Finish(const std::vector<Vec>& block, const Int& row, const Int& column, const Int& lanes,
              int rowSpacing = 1) const;

 private:
  /// Where the block starts in a matrix, and how far apart its rows are.
  struct Place {
    Int address;
    Int stride;
  };

  Place Locate(size_t offset, Access access, DataType type, const Int& stride, const Int& row, const Int& column) const;
  Int StrideAt(size_t offset) const;

  Function* f_;
  const Program* program_;
  Int destination_;
  int32_t stride_;
};

}  // namespace weft::codegen
