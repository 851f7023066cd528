#include "backends/gpu/dispatch.h"

#include <algorithm>

namespace weft::gpu {
namespace {

constexpr int64_t kMostGroupsPerAxis = 65535;

}  // namespace

Id Dispatch::Words::Update(Queue& queue, const std::vector<uint32_t>& words, Usage usage) {
  if (words.size() > capacity_) {
    capacity_ = static_cast<size_t>(RoundUp(std::ssize(words), 4));
    buffer_ = queue.CreateBuffer(static_cast<int64_t>(4 * capacity_), usage);
    words_.clear();
  }
  if (words != words_) queue.Write(buffer_->GetId(), 0, std::as_bytes(std::span(words_ = words)));
  return buffer_->GetId();
}

void Dispatch::Bind(const Scope& scope, Resources& resources, const Grid& grid,
                    const std::function<void(Kernel&)>& emit) {
  Queue& queue = resources.GetQueue();
  Kernel outline(Kernel::Form::Outline, scope, grid);
  emit(outline);

  std::vector<Id> buffers;
  for (const auto& [buffer, pieces] : outline.ListBuffers()) {
    if (buffer == nullptr) {
      const std::vector<uint32_t>& tables = outline.GetTables();
      buffers.push_back(tables_.Update(queue, tables.empty() ? std::vector<uint32_t>(1) : tables, Usage::Storage));
    } else {
      buffers.insert(buffers.end(), PiecesOf(*buffer).begin(), PiecesOf(*buffer).begin() + static_cast<int>(pieces));
    }
  }
  if (std::ssize(buffers) > kMostBindings)
    Fail(ErrorCode::GpuFailed, Describe(*scope.GetLast().operation->layer), " has tensors too large for the GPU");
  if (!outline.GetOpenSizes().empty())
    buffers.insert(buffers.begin(), sizes_.Update(queue, outline.GetOpenSizes(), Usage::Uniform));

  std::unique_ptr<Object>& pipeline = resources.PipelineFor(outline.Finish());
  if (!pipeline) {
    Kernel kernel(Kernel::Form::Text, scope, grid);
    emit(kernel);
    pipeline = queue.Own(queue.GetHost().CreatePipeline(kernel.Finish()));
  }
  if (bindGroup_) buffers.push_back(bindGroup_->GetId());
  if (std::exchange(pipeline_, pipeline->GetId()) != pipeline->GetId() || buffers != objects_) {
    if (bindGroup_) buffers.pop_back();
    bindGroup_.reset();
  }
  objects_ = std::move(buffers);
  groups_ = grid.groups.Now();
}

bool Dispatch::Prepare(Queue& queue) {
  if (IsIdle() || bindGroup_) return true;
  if (!queue.GetHost().IsReady(pipeline_)) return false;
  bindGroup_ = queue.Own(queue.GetHost().CreateBindGroup(pipeline_, objects_));
  objects_.push_back(bindGroup_->GetId());
  return true;
}

void Dispatch::Enqueue(Queue& queue, uint32_t timer) const {
  if (IsIdle()) return;
  const int64_t rows = DivideRoundingUp(groups_, kMostGroupsPerAxis);
  queue.Add({Command::Kind::Dispatch, pipeline_, bindGroup_->GetId(),
             static_cast<uint32_t>(DivideRoundingUp(groups_, rows)), static_cast<uint32_t>(rows), timer},
            objects_);
}

}  // namespace weft::gpu
