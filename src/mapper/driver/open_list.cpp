#include "mapper/driver/open_list.h"

#include <algorithm>
#include <tuple>

namespace tilewright::mapper {
namespace {

// Many open nodes share the fewest cycles. One that has proven slow lets the others go first.
bool comes_later(const OpenNode& a, const OpenNode& b) {
  return std::tie(a.rank, a.climb.work, a.branch) > std::tie(b.rank, b.climb.work, b.branch);
}

double least_of(const std::vector<OpenNode>& heap) {
  return heap.empty() ? kInfinity : heap.front().rank;
}

}  // namespace

void OpenList::add(std::vector<OpenNode>& nodes) {
  const std::scoped_lock lock(mutex_);
  for (OpenNode& node : nodes) {
    std::vector<OpenNode>& heap = node.begun() ? begun_ : fresh_;
    node.bytes = 2 * sizeof(OpenNode) +
                 node.choices->capacity() * sizeof(OpenChoice) / node.choices.use_count();
    bytes_ += node.bytes;
    heap.push_back(std::move(node));
    std::ranges::push_heap(heap, comes_later);
  }
  nodes.clear();
}

std::optional<OpenNode> OpenList::take(bool fresh) {
  const std::scoped_lock lock(mutex_);
  const bool resumes = fresh_.empty() || (!fresh && least_of(begun_) < least_of(fresh_));
  std::vector<OpenNode>& heap = resumes ? begun_ : fresh_;
  if (heap.empty()) return std::nullopt;
  std::ranges::pop_heap(heap, comes_later);
  OpenNode node = std::move(heap.back());
  heap.pop_back();
  bytes_ -= node.bytes;
  return node;
}

double OpenList::least() const {
  const std::scoped_lock lock(mutex_);
  return std::min(least_of(fresh_), least_of(begun_));
}

std::size_t OpenList::size() const {
  const std::scoped_lock lock(mutex_);
  return fresh_.size() + begun_.size();
}

}  // namespace tilewright::mapper
