// The LSTM of TFLite and Arm NN, which can do more than the Recurrent layer.
#pragma once

#include <array>

#include "formats/common/operators.h"

namespace weft::common {

struct Lstm {
  /// Positions in `tensors`, in the order of TFLite's inputs. Each group lists the input, forget, cell and output
  /// gates, but there is no peephole for the cell gate. With no input gate, that is 1 minus the forget gate.
  enum Part : uint8_t {
    Weights = 0,
    RecurrentWeights = 4,
    Peepholes = 8,
    Biases = 11,
    Projection = 15,
    ProjectionBias = 16,
    NormScales = 17,
    PartCount = 21
  };

  /// Null for those that it lacks.
  std::array<Value, PartCount> tensors{};
  /// 0 for none, 1 for ReLU, 3 for ReLU6, 4 for tanh and 6 for sigmoid.
  int64_t activation = 4;
  /// 0 for none.
  double cellClip = 0;
  double projectionClip = 0;
  /// If the hidden state is int8, it is rounded to these steps each time.
  Quantization hiddenSteps;
  bool isTimeMajor = true;

  /// Bounds the cell state to what an int16 with this scale holds.
  void LimitCell(double scale);
};

/// Runs over a sequence of rank 3, from states that are zero if null. Gives the last hidden state, the last cell state
/// and every step's hidden state.
Values RunLstm(const Composer& composer, const Lstm& lstm, Value input, Value hidden, Value cell);

}  // namespace weft::common
