#include "memory/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <set>
#include <tuple>
#include <vector>

namespace tilewright {
namespace {

// Bytes [low, high) of the arena that a buffer holds during steps [first, last].
struct Claim {
  Count first;
  Count last;
  Count low;
  Count high;
  int buffer;
};

std::vector<Claim> claims_of(const AllocationProblem& problem, std::span<const Count> offsets) {
  std::vector<Claim> claims;
  claims.reserve(offsets.size());
  for (int index = 0; index < std::ssize(offsets); ++index) {
    const Buffer& buffer = problem.buffers[index];
    const auto claim = [&](Count first, Count last, Count low, Count high) {
      if (first > last || low == high) return;
      claims.push_back({first, last, offsets[index] + low, offsets[index] + high, index});
    };
    Count step = buffer.first;
    for (const Gap& gap : buffer.gaps) {
      claim(step, gap.first - 1, 0, buffer.size);
      claim(gap.first, gap.last, gap.low, gap.high);
      step = gap.last + 1;
    }
    claim(step, buffer.last, 0, buffer.size);
  }
  return claims;
}

// The pairs of buffers that may overlap, given where they are.
class Permissions {
 public:
  Permissions(const AllocationProblem& problem, std::span<const Count> offsets)
      : leader_(offsets.size()) {
    std::iota(leader_.begin(), leader_.end(), 0);
    for (const auto& [kind, input, output, distance] : problem.sharing) {
      const Count below = offsets[input] - offsets[output];
      if (kind == Share::alias) {
        leader_[leader(output)] = leader(input);
      } else if (kind == Share::in_place ? below == 0 : below >= distance) {
        pairs_.insert(std::minmax(input, output));
      }
    }
  }

  bool allow(int a, int b) { return leader(a) == leader(b) || pairs_.contains(std::minmax(a, b)); }

 private:
  int leader(int buffer) {
    while (leader_[buffer] != buffer) buffer = leader_[buffer] = leader_[leader_[buffer]];
    return buffer;
  }

  std::vector<int> leader_;
  std::set<std::pair<int, int>> pairs_;
};

// Sweeps time. The live claims lie in layers, each of disjoint ranges in order of address, so a
// new claim finds all that it overlaps with one look-up a layer. Without sharing there is one.
std::optional<std::string> find_collision(const AllocationProblem& problem,
                                          std::span<const Count> offsets) {
  std::vector<Claim> claims = claims_of(problem, offsets);
  std::ranges::sort(claims, {}, &Claim::first);
  Permissions permissions(problem, offsets);
  std::vector<std::map<Count, const Claim*>> layers;     // By the end of the range.
  using Expiry = std::tuple<Count, std::size_t, Count>;  // The last step, the layer and the key.
  std::priority_queue<Expiry, std::vector<Expiry>, std::greater<>> expiries;
  for (const Claim& claim : claims) {
    while (!expiries.empty() && std::get<0>(expiries.top()) < claim.first) {
      const auto [last, layer, key] = expiries.top();
      layers[layer].erase(key);
      expiries.pop();
    }
    std::size_t home = layers.size();
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      bool clear = true;
      for (auto at = layers[layer].upper_bound(claim.low);
           at != layers[layer].end() && at->second->low < claim.high; ++at) {
        const Claim& other = *at->second;
        clear = false;
        if (permissions.allow(other.buffer, claim.buffer)) continue;
        return fmt::format("buffers '{}' and '{}' both hold byte {} at step {}",
                           problem.buffers[other.buffer].name, problem.buffers[claim.buffer].name,
                           std::max(claim.low, other.low), claim.first);
      }
      if (clear) home = std::min(home, layer);
    }
    if (home == layers.size()) layers.emplace_back();
    layers[home].emplace(claim.high, &claim);
    expiries.emplace(claim.last, home, claim.high);
  }
  return std::nullopt;
}

std::optional<std::string> find_misplacement(const Buffer& buffer, Count offset, Count arena) {
  const auto fault = [&](const std::string& text) {
    return fmt::format("buffer '{}' is at {}, {}", buffer.name, offset, text);
  };
  if (offset < 0 || arena < buffer.size || offset > arena - buffer.size) {
    return fault(fmt::format("so it is not within the arena of {} bytes", arena));
  }
  if (offset % buffer.alignment != 0) {
    return fault(fmt::format("which is no multiple of {}", buffer.alignment));
  }
  if (buffer.offset && offset != *buffer.offset) {
    return fault(fmt::format("but is fixed at {}", *buffer.offset));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_violation(const AllocationProblem& problem,
                                          std::span<const Count> offsets, Count arena) {
  if (offsets.size() != problem.buffers.size()) {
    return fmt::format("{} buffers have {} offsets", problem.buffers.size(), offsets.size());
  }
  for (std::size_t index = 0; index < offsets.size(); ++index) {
    if (auto fault = find_misplacement(problem.buffers[index], offsets[index], arena)) return fault;
  }
  for (const Sharing& sharing : problem.sharing) {
    if (sharing.kind == Share::alias && offsets[sharing.input] != offsets[sharing.output]) {
      return fmt::format("buffers '{}' and '{}' are aliases, but are at {} and {}",
                         problem.buffers[sharing.input].name, problem.buffers[sharing.output].name,
                         offsets[sharing.input], offsets[sharing.output]);
    }
  }
  return find_collision(problem, offsets);
}

}  // namespace tilewright
