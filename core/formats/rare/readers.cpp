#include "formats/onnx/rare/labels.h"
#include "formats/onnx/rare/narrow_types.h"
#include "formats/onnx/rare/rare_operators.h"
#include "formats/rare_readers.h"
#include "formats/tflite/rare/rare_operators.h"

namespace weft {

constinit const RareReaders kRareReaders = {
    .findOnnxLowering = onnx::FindRareLowering,
    .findTfLiteLowering = tflite::FindRareLowering,
    .addNarrowInput = onnx::AddNarrowInput,
    .addNarrowInitializer = onnx::AddNarrowInitializer,
    .lowerWithNarrowTypes = onnx::LowerWithNarrowTypes,
    .encodeNarrowOutput = onnx::EncodeNarrowOutput,
    .makeTfLiteParts = tflite::MakeRareParts,
    .readOnnxText = onnx::ReadTextTensor,
    .labelOnnxOutputs = onnx::LabelOutputs,
};

}  // namespace weft
