#include "codegen/wasm/kernels/elementwise.h"

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/epilogue.h"

namespace weft::codegen {

void Emit(Function& f, const ElementwiseSpec& spec, const Program& program) {
  using Arguments = ElementwiseArguments;

  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.columns);
  const IntVariable row = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    ForEachChunk(f, Function::FixedOr(spec.columns, &Arguments::columns), 4, [&](const Chunk& chunk) {
      // There is no head, so this only tells the width.
      const Vec head(NewSnippets(chunk.width));
      epilogue.Finish({head}, row, chunk.column, chunk.lanes);
    });
    row.Advance(1);
  });
}

}  // namespace weft::codegen
