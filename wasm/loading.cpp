#include "loading.h"

#include "handles.h"

namespace weft::js {

Loading::Loading(Recipe& recipe, const DeviceSpec& spec, bool consumes)
    : recipe_(&recipe),
      optimization_(std::make_unique<Optimization>(consumes ? std::move(recipe.network) : recipe.network.Clone(),
                                                   FindBackends(recipe.backends, spec), recipe.options)) {}

std::optional<NetworkId> Loading::Step() {
  if (executor_) {
    if (!executor_->LoadMore()) return AddExecutor(TheRuntime(), std::move(executor_));
  } else if (!optimization_->Step()) {
    auto network = std::make_unique<OptimizedNetwork>(std::exchange(optimization_, nullptr)->Finish());
    if (arrange) arrange(*network);
    executor_ = std::make_unique<Executor>(std::move(network), recipe_->state);
  }
  return std::nullopt;
}

}  // namespace weft::js
