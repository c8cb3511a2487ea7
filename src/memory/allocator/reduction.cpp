// Turns buffers and sharing constraints into items, pieces and links.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "core/base/error.h"
#include "memory/allocator/packing.h"

namespace tilewright::packing {
namespace {

// A piece before time is reduced.
struct Use {
  Count first = 0;
  Count last = 0;
  Count low = 0;
  Count high = 0;
  int buffer = 0;
};

void add_uses(const Buffer& buffer, int index, std::vector<Use>& uses) {
  Count from = buffer.first;
  for (const Gap& gap : buffer.gaps) {
    if (from < gap.first && buffer.size > 0) {
      uses.push_back({from, gap.first - 1, 0, buffer.size, index});
    }
    if (gap.low < gap.high) uses.push_back({gap.first, gap.last, gap.low, gap.high, index});
    from = gap.last + 1;
  }
  if (from <= buffer.last && buffer.size > 0) {
    uses.push_back({from, buffer.last, 0, buffer.size, index});
  }
}

// Appends disjoint uses that cover the same bytes at the same steps as `uses`.
void add_union(std::span<const Use> uses, std::vector<Use>& result) {
  using Bytes = std::pair<Count, Count>;
  std::vector<std::tuple<Count, int, Bytes>> events;
  for (const Use& use : uses) {
    events.emplace_back(use.first, 1, Bytes{use.low, use.high});
    events.emplace_back(use.last + 1, -1, Bytes{use.low, use.high});
  }
  std::ranges::sort(events);
  std::map<Bytes, int> live;
  std::vector<Bytes> held;
  Count since = 0;
  for (std::size_t index = 0; index < events.size(); ++index) {
    const auto& [step, change, bytes] = events[index];
    if ((live[bytes] += change) == 0) live.erase(bytes);
    if (index + 1 < events.size() && std::get<0>(events[index + 1]) == step) continue;
    std::vector<Bytes> now;
    for (auto next = live.begin(); next != live.end();) {
      next = live.upper_bound({next->first.first, kUnlimited});
      const auto [low, high] = std::prev(next)->first;  // The longest with this start.
      if (now.empty() || low > now.back().second) now.emplace_back(low, high);
      now.back().second = std::max(now.back().second, high);
    }
    if (now == held) continue;
    for (const auto& [low, high] : held) {
      result.push_back({since, step - 1, low, high, uses.front().buffer});
    }
    held = std::move(now);
    since = step;
  }
}

// The steps at which a use starts and one ends before the next starts. Two uses meet if and only if
// both are live at one of them.
std::vector<Count> section_steps(const std::vector<Use>& uses) {
  std::vector<Count> starts(uses.size());
  std::vector<Count> ends(uses.size());
  std::ranges::transform(uses, starts.begin(), &Use::first);
  std::ranges::transform(uses, ends.begin(), &Use::last);
  std::ranges::sort(starts);
  std::ranges::sort(ends);
  std::vector<Count> steps;
  auto next = starts.begin();
  for (const Count end : ends) {
    const auto before = next;
    while (next != starts.end() && *next <= end) ++next;
    if (next != before) steps.push_back(*std::prev(next));
  }
  return steps;
}

void remove_range(std::vector<Range>& ranges, Range hole) {
  std::vector<Range> rest;
  for (const auto [low, high] : ranges) {
    if (low < hole.low) rest.push_back({low, std::min(high, hole.low - 1)});
    if (high > hole.high) rest.push_back({std::max(low, hole.high + 1), high});
  }
  ranges = std::move(rest);
}

class Reducer {
 public:
  explicit Reducer(const AllocationProblem& problem)
      : problem_(problem), leader_(alias_leaders(problem.buffers.size(), problem.sharing)) {}

  Reduction run() && {
    pin();
    collect_uses();
    build_items();
    add_links();
    return std::move(result_);
  }

 private:
  // What the permissions between two buffers allow.
  struct Permit {
    std::vector<Range> differences;  // Of the first one's offset minus the second's.
    Count bytes = 0;                 // The most that they can have in common.
  };

  void pin() {
    Offsets& pinned = result_.pinned;
    pinned.assign(leader_.size(), kNone);
    for (std::size_t index = 0; index < leader_.size(); ++index) {
      if (const auto& offset = problem_.buffers[index].offset) pinned[leader_[index]] = *offset;
    }
    for (std::size_t index = 0; index < leader_.size(); ++index) {
      const Buffer& buffer = problem_.buffers[index];
      const Count offset = pinned[index] = pinned[leader_[index]];
      if (offset == kNone) continue;
      if (buffer.offset.value_or(offset) == offset && offset % buffer.alignment == 0) continue;
      throw Infeasible{
          {},
          fmt::format("buffer '{}' cannot be at {}, where its alias is fixed", buffer.name, offset),
          "give aliases one offset that suits the alignment of each"};
    }
  }

  void collect_uses() {
    uses_.reserve(leader_.size());
    for (int index = 0; index < std::ssize(leader_); ++index) {
      add_uses(problem_.buffers[index], index, uses_);
    }
    std::ranges::sort(uses_, {},
                      [&](const Use& use) { return std::pair(leader_[use.buffer], use.first); });
    reach_.resize(uses_.size());
    uses_begin_.assign(leader_.size() + 1, 0);
    for (std::size_t index = 0; index < uses_.size(); ++index) {
      const bool first_of_group = uses_begin_[leader_[uses_[index].buffer] + 1]++ == 0;
      reach_[index] = std::max(uses_[index].last, first_of_group ? -kUnlimited : reach_[index - 1]);
    }
    std::partial_sum(uses_begin_.begin(), uses_begin_.end(), uses_begin_.begin());
  }

  std::span<const Use> uses_of(int leader) const {
    return {uses_.data() + uses_begin_[leader], uses_.data() + uses_begin_[leader + 1]};
  }

  std::pair<int, int> sections_of(Count first, Count last) const {
    return {std::ranges::lower_bound(steps_, first) - steps_.begin(),
            std::ranges::upper_bound(steps_, last) - steps_.begin() - 1};
  }

  void build_items() {
    std::vector<std::pair<Count, int>> order;
    for (int leader = 0; leader < std::ssize(leader_); ++leader) {
      if (!uses_of(leader).empty()) order.emplace_back(uses_of(leader).front().first, leader);
    }
    std::ranges::sort(order);
    result_.item_of.assign(leader_.size(), -1);
    std::vector<Use> merged;
    merged.reserve(uses_.size());
    Packing& packing = result_.packing;
    packing.items.reserve(order.size());
    for (const auto& [first, leader] : order) {
      result_.item_of[leader] = packing.count();
      Item& item = packing.items.emplace_back();
      item.fixed = result_.pinned[leader];
      item.pieces_begin = static_cast<int>(merged.size());
      const std::span<const Use> uses = uses_of(leader);
      uses.size() == 1 ? merged.push_back(uses.front()) : add_union(uses, merged);
      item.pieces_end = static_cast<int>(merged.size());
    }
    for (std::size_t index = 0; index < leader_.size(); ++index) {
      const int item = result_.item_of[index] = result_.item_of[leader_[index]];
      if (item >= 0) absorb(packing.items[item], problem_.buffers[index]);
    }
    add_pieces(merged);
  }

  void absorb(Item& item, const Buffer& buffer) {
    item.size = std::max(item.size, buffer.size);
    if (buffer.hint) item.hint = *buffer.hint;
    const Count factor = buffer.alignment / std::gcd(item.alignment, buffer.alignment);
    padding_ = plus(padding_, times(item.alignment, factor - 1));
    if (padding_ > kMaxTotalBytes) count_overflow();
    item.alignment *= factor;
  }

  void add_pieces(const std::vector<Use>& merged) {
    Packing& packing = result_.packing;
    steps_ = section_steps(merged);
    packing.sections = static_cast<int>(steps_.size());
    packing.pieces.reserve(merged.size());
    for (const Use& use : merged) {
      const auto [first, last] = sections_of(use.first, use.last);
      packing.pieces.push_back({first, last, use.low, use.high, result_.item_of[use.buffer]});
    }
    for (Item& item : packing.items) {
      item.first = packing.pieces[item.pieces_begin].first;
      item.last = packing.pieces[item.pieces_end - 1].last;
    }
  }

  void add_permit(const Sharing& sharing) {
    const Count input = problem_.buffers[sharing.input].size;
    const Count output = problem_.buffers[sharing.output].size;
    const bool in_place = sharing.kind == Share::in_place;
    const Range above = in_place ? Range{0, 0} : Range{sharing.distance, kUnlimited};
    const Count bytes = std::clamp<Count>(output - above.low, 0, input);
    const auto add = [&](int a, int b, Range range) {
      Permit& permit = permits_[{a, b}];
      permit.differences.push_back(range);
      permit.bytes = std::max(permit.bytes, bytes);
    };
    add(sharing.input, sharing.output, above);
    add(sharing.output, sharing.input, {-above.high, -above.low});
  }

  // Empty if the two groups of aliases never meet.
  std::optional<std::vector<Range>> forbidden_between(int leader, int other) const {
    std::optional<std::vector<Range>> forbidden;
    for (const Use& use : uses_of(leader)) {
      const auto from = std::lower_bound(reach_.begin() + uses_begin_[other],
                                         reach_.begin() + uses_begin_[other + 1], use.first);
      for (auto at = from - reach_.begin();
           at < uses_begin_[other + 1] && uses_[at].first <= use.last; ++at) {
        if (uses_[at].last < use.first) continue;
        std::vector<Range> ranges{collisions(use, uses_[at])};
        if (const auto permit = permits_.find({use.buffer, uses_[at].buffer});
            permit != permits_.end()) {
          for (const Range hole : permit->second.differences) remove_range(ranges, hole);
        }
        if (!forbidden) forbidden.emplace();
        forbidden->insert(forbidden->end(), ranges.begin(), ranges.end());
      }
    }
    if (forbidden) join(*forbidden);
    return forbidden;
  }

  void add_link(int leader, int other) {
    if (uses_of(leader).size() > uses_of(other).size()) std::swap(leader, other);
    auto forbidden = forbidden_between(leader, other);
    if (!forbidden) return;
    std::vector<Range> mirrored;
    for (const auto [low, high] : *forbidden) mirrored.push_back({-high, -low});
    std::ranges::reverse(mirrored);
    const std::vector<int>& item_of = result_.item_of;
    result_.packing.links.push_back({item_of[leader], item_of[other], std::move(*forbidden)});
    result_.packing.links.push_back({item_of[other], item_of[leader], std::move(mirrored)});
  }

  void add_links() {
    const std::vector<int>& item_of = result_.item_of;
    for (const Sharing& sharing : problem_.sharing) {
      if (sharing.kind != Share::alias) add_permit(sharing);
    }
    Packing& packing = result_.packing;
    std::vector<std::pair<int, int>> linked;
    for (const auto& [pair, permit] : permits_) {
      const auto [later, earlier] = pair;
      if (item_of[earlier] < 0 || item_of[later] <= item_of[earlier]) continue;
      linked.emplace_back(leader_[later], leader_[earlier]);
      const Buffer& a = problem_.buffers[later];
      const Buffer& b = problem_.buffers[earlier];
      const Item& item = packing.items[item_of[later]];
      auto [first, last] = sections_of(std::max(a.first, b.first), std::min(a.last, b.last));
      first = std::max(first, item.first);
      last = std::min(last, item.last);
      if (first <= last)
        packing.savings.push_back({item_of[later], item_of[earlier], first, last, permit.bytes});
    }
    std::ranges::sort(linked);
    linked.erase(std::unique(linked.begin(), linked.end()), linked.end());
    for (const auto& [leader, other] : linked) add_link(leader, other);
    std::ranges::sort(packing.links, {},
                      [](const Link& link) { return std::pair(link.item, link.other); });
    std::ranges::sort(packing.savings, {}, &Saving::item);
  }

  const AllocationProblem& problem_;
  std::vector<int> leader_;
  std::vector<Use> uses_;        // By leader, then by first step.
  std::vector<int> uses_begin_;  // For each leader.
  std::vector<Count> reach_;     // The last step of this use and its leader's earlier ones.
  std::vector<Count> steps_;     // Of the sections.
  std::map<std::pair<int, int>, Permit> permits_;
  Count padding_ = 0;  // The most that alignment can waste.
  Reduction result_;
};

}  // namespace

std::vector<int> alias_leaders(std::size_t buffers, std::span<const Sharing> constraints) {
  std::vector<int> leader(buffers);
  std::iota(leader.begin(), leader.end(), 0);
  const auto root = [&](int buffer) {
    while (leader[buffer] != buffer) buffer = leader[buffer] = leader[leader[buffer]];
    return buffer;
  };
  for (const Sharing& sharing : constraints) {
    if (sharing.kind != Share::alias) continue;
    const int a = root(sharing.input);
    const int b = root(sharing.output);
    leader[std::max(a, b)] = std::min(a, b);
  }
  for (int& parent : leader) parent = leader[parent];
  return leader;
}

Reduction reduce(const AllocationProblem& problem) { return Reducer(problem).run(); }

}  // namespace tilewright::packing
