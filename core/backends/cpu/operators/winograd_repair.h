// Keeps Winograd's method to changing only the rounding: the weights decide whether it may be used at all, and each
// run's input decides which outputs are computed again as plain sums.
#pragma once

#include "backends/cpu/operators/products.h"
#include "backends/cpu/operators/winograd_method.h"

namespace weft::cpu {

/// How much each input channel counts for, from 1 down, for a filter's packed weights. Nothing if those look chosen
/// and not trained, so that their sums may be exact, never negative, or blind to much of a pixel.
std::optional<Tensor> FindChannelGains(const Filter& filter, const Tensor& panels);

/// To follow the calls that wrote the whole output to the sink. `weights` are the filter's own.
void ScheduleRepair(Schedule& schedule, const WinogradMethod& method, const WindowedImage& image, const Tensor& gains,
                    const Panels& weights, const Sink& sink);

}  // namespace weft::cpu
