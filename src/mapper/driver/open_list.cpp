#include "mapper/driver/open_list.h"

#include <algorithm>
#include <tuple>

namespace tilewright::mapper {
namespace {

// Many leads share the fewest cycles. One that has proven slow lets the others go first.
bool comes_later(const Lead& a, const Lead& b) {
  return std::tie(a.rank, a.climb.work, a.branch) > std::tie(b.rank, b.climb.work, b.branch);
}

double least_of(const std::vector<Lead>& heap) {
  return heap.empty() ? kInfinity : heap.front().rank;
}

}  // namespace

void Frontier::add(std::vector<Lead>& leads) {
  const std::scoped_lock lock(mutex_);
  for (Lead& lead : leads) {
    std::vector<Lead>& heap = lead.begun() ? begun_ : fresh_;
    lead.bytes =
        2 * sizeof(Lead) + lead.choices->capacity() * sizeof(Choice) / lead.choices.use_count();
    bytes_ += lead.bytes;
    heap.push_back(std::move(lead));
    std::ranges::push_heap(heap, comes_later);
  }
  leads.clear();
}

std::optional<Lead> Frontier::take(bool fresh) {
  const std::scoped_lock lock(mutex_);
  const bool resumes = fresh_.empty() || (!fresh && least_of(begun_) < least_of(fresh_));
  std::vector<Lead>& heap = resumes ? begun_ : fresh_;
  if (heap.empty()) return std::nullopt;
  std::ranges::pop_heap(heap, comes_later);
  Lead lead = std::move(heap.back());
  heap.pop_back();
  bytes_ -= lead.bytes;
  return lead;
}

double Frontier::least() const {
  const std::scoped_lock lock(mutex_);
  return std::min(least_of(fresh_), least_of(begun_));
}

std::size_t Frontier::size() const {
  const std::scoped_lock lock(mutex_);
  return fresh_.size() + begun_.size();
}

}  // namespace tilewright::mapper
