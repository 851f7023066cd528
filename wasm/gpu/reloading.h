// Loading a model's recipe on one side or the other, and telling JavaScript where the model runs.
#pragma once

#include "gpu/connection.h"
#include "handles.h"

namespace weft::js {

/// Whether the recipe names a backend that this host has, other than GpuAcc.
bool AllowsCpu(const Recipe& recipe);

/// On the CPU alone if `gpu` is null. Its inputs and outputs come in the same order either way.
std::unique_ptr<Loading> StartLoading(const ModelHandle& model, const Connection* gpu);

/// Unloads any network that the model has, once the new one has taken over its state.
void SwitchNetwork(ModelHandle& model, NetworkId network);

/// Ends any choosing. A model that is left on the CPU drops its recipe.
void Settle(ModelHandle& model, bool isOnGpu, const std::string& reason);

}  // namespace weft::js
