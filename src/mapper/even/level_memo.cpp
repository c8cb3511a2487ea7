#include "mapper/even/level_memo.h"

#include <algorithm>
#include <bit>

namespace tilewright::mapper {
namespace {

constexpr std::size_t kMostBytes = std::size_t{24} << 20;
constexpr std::size_t kMostApproaches = 6;

}  // namespace

bool LevelMemo::Entry::covers(const Approach& approach) const {
  return std::ranges::any_of(searched, [&](const Approach& earlier) {
    return earlier.facts == approach.facts &&
           std::ranges::equal(earlier.counts, approach.counts, std::less_equal{});
  });
}

std::size_t LevelMemo::Hash::operator()(const Key& key) const {
  std::uint64_t hash = 0;
  for (const std::uint64_t word : key) hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15ULL;
  return hash;
}

void LevelMemo::clear() {
  if (!entries_.empty()) entries_ = decltype(entries_){};
  bytes_ = 0;
}

const LevelMemo::Entry* LevelMemo::find(const Key& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

void LevelMemo::add(const Key& key, const LevelBound& to_go, const Approach* approach) {
  if (bytes_ > kMostBytes) clear();
  const auto [found, added] = entries_.try_emplace(key, Entry{to_go, {}});
  Entry& entry = found->second;
  if (added) bytes_ += 64 + sizeof(Entry) + key.size() * sizeof(key[0]);
  entry.to_go.cost.raise_to(to_go.cost);
  entry.to_go.compute_cycles = std::max(entry.to_go.compute_cycles, to_go.compute_cycles);
  if (approach == nullptr) return;
  if (entry.searched.size() == kMostApproaches) {
    entry.searched.erase(entry.searched.begin());
  } else {
    bytes_ += 96 + (approach->facts.size() + approach->counts.size()) * sizeof(double);
  }
  entry.searched.push_back(*approach);
}

}  // namespace tilewright::mapper
