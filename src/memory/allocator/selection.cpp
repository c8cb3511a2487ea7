#include "memory/allocator/selection.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>
#include <set>
#include <unordered_map>

namespace tilewright::packing {
namespace {

// The rent of each item at these rates. What it may share is free.
std::vector<double> rents_at(const Packing& packing, const std::vector<double>& rates) {
  std::vector<long double> before(rates.size() + 1);
  std::inclusive_scan(rates.begin(), rates.end(), before.begin() + 1, std::plus{}, 0.0L);
  std::vector<double> rents(packing.items.size());
  const auto charge = [&](const auto& span, Count bytes) {
    rents[span.item] += static_cast<double>((before[span.last + 1] - before[span.first]) * bytes);
  };
  for (const Piece& piece : packing.pieces) charge(piece, piece.high - piece.low);
  for (const Saving& saving : packing.savings) charge(saving, -saving.bytes);
  for (double& rent : rents) rent = std::max(rent, 0.0);
  return rents;
}

// By how much the chosen items overfill each section.
std::vector<double> overloads(const Knapsack& knapsack, const std::vector<bool>& chosen) {
  std::vector<double> loads(knapsack.packing.sections + 1);
  loads.front() = -static_cast<double>(knapsack.capacity);
  const auto add = [&](const auto& span, Count bytes) {
    if (!chosen[span.item]) return;
    loads[span.first] += static_cast<double>(bytes);
    loads[span.last + 1] -= static_cast<double>(bytes);
  };
  for (const Piece& piece : knapsack.packing.pieces) add(piece, piece.high - piece.low);
  for (const Saving& saving : knapsack.packing.savings) add(saving, -saving.bytes);
  std::partial_sum(loads.begin(), loads.end(), loads.begin());
  loads.pop_back();
  return loads;
}

// The load of each section for a set of live items, which is a mask of their slots.
class SlotLoads {
 public:
  using Mask = std::uint64_t;

  // False if more items are live together than a mask has slots.
  bool assign(const Knapsack& knapsack) {
    const Packing& packing = knapsack.packing;
    slots_.resize(packing.items.size());
    freed_.resize(packing.sections);
    Mask taken = 0;
    for (int item = 0, section = 0; item < packing.count(); ++item) {
      for (; section < packing.items[item].first; ++section) taken &= ~freed_[section];
      if (knapsack.worth[item] == kNone) continue;
      if (~taken == 0) return false;
      slots_[item] = Mask{1} << std::countr_one(taken);
      taken |= slots_[item];
      freed_[packing.items[item].last] |= slots_[item];
    }
    tabulate(knapsack);
    return true;
  }

  Mask slot(int item) const { return slots_[item]; }
  Mask freed_after(int section) const { return freed_[section]; }

  // Adds up the load as the allocator's lower bound does.
  bool fits(int section, Mask chosen) const {
    Count cells = 0;
    for (const Tenant& tenant : tenants_[section]) {
      if ((tenant.slot & chosen) == 0) continue;
      Count own = tenant.cells;
      for (const auto& [slot, shared] : tenant.savings) own -= (slot & chosen) != 0 ? shared : 0;
      cells += std::max<Count>(own, 0);
    }
    return cells <= limit_;
  }

 private:
  struct Tenant {
    Mask slot;
    Count cells;
    std::vector<std::pair<Mask, Count>> savings;
  };

  void tabulate(const Knapsack& knapsack) {
    const Packing& packing = knapsack.packing;
    const Count cell = offset_granule(packing);
    Count padding = 0;
    tenants_.resize(packing.sections);
    for (const Piece& piece : packing.pieces) {
      if (slots_[piece.item] == 0) continue;
      padding = std::max(padding, align_up(piece.high, cell) - piece.high);
      for (int section = piece.first; section <= piece.last; ++section) {
        tenant(section, piece.item).cells += cells_of(piece, cell);
      }
    }
    for (const Saving& saving : packing.savings) {
      if (slots_[saving.item] == 0) continue;
      for (int section = saving.first; section <= saving.last; ++section) {
        tenant(section, saving.item)
            .savings.emplace_back(slots_[saving.other], ceil_div(saving.bytes, cell));
      }
    }
    limit_ = (knapsack.capacity + padding) / cell;
  }

  Tenant& tenant(int section, int item) {
    std::vector<Tenant>& tenants = tenants_[section];
    const auto at = std::ranges::find(tenants, slots_[item], &Tenant::slot);
    return at != tenants.end() ? *at : tenants.emplace_back(Tenant{slots_[item], 0, {}});
  }

  std::vector<Mask> slots_;
  std::vector<Mask> freed_;
  std::vector<std::vector<Tenant>> tenants_;
  Count limit_ = 0;
};

}  // namespace

// Subgradient steps of Polyak's length, halved whenever the bound stalls.
Rents find_rents(const Knapsack& knapsack, Budget& budget) {
  const Packing& packing = knapsack.packing;
  std::vector<double> rates(packing.sections);
  std::vector<bool> chosen(packing.items.size());
  Rents result{kUnlimited, std::vector<double>(chosen.size())};
  double pace = 0.5;
  for (int round = 0, stalls = 0; round == 0 || (pace > 1e-5 && !budget.exhausted()); ++round) {
    budget.spend(40 * std::ssize(packing.pieces) + 500);
    const std::vector<double> rents = rents_at(packing, rates);
    long double value = std::accumulate(rates.begin(), rates.end(), 0.0L) * knapsack.capacity;
    for (std::size_t item = 0; item < chosen.size(); ++item) {
      chosen[item] = static_cast<double>(knapsack.worth[item]) > rents[item];
      if (chosen[item]) value += static_cast<long double>(knapsack.worth[item]) - rents[item];
    }
    // The margin covers rounding.
    if (const long double safe = value * (1 + 1e-9L); safe < result.bound) {
      result.bound = static_cast<Count>(safe);
      for (std::size_t item = 0; item < chosen.size(); ++item) {
        const double rent = rents[item] + 1e-12 * static_cast<double>(packing.items[item].size);
        result.yields[item] = static_cast<double>(knapsack.worth[item]) / rent;
      }
    } else if (++stalls % 8 == 0) {
      pace /= 2;
    }
    std::vector<double> slope = overloads(knapsack, chosen);
    double norm = 0;
    for (int section = 0; section < packing.sections; ++section) {
      if (rates[section] > 0 || slope[section] > 0) norm += slope[section] * slope[section];
    }
    if (norm == 0) break;
    const double step = pace * static_cast<double>(result.bound) / norm;
    for (int section = 0; section < packing.sections; ++section) {
      rates[section] = std::max(0.0, rates[section] + step * slope[section]);
    }
  }
  return result;
}

std::vector<bool> choose_by_yield(const Knapsack& knapsack, std::span<const double> yields,
                                  Count capacity) {
  const std::vector<Item>& items = knapsack.packing.items;
  const auto room = [&](int item) { return align_up(items[item].size, items[item].alignment); };
  std::vector<bool> chosen(items.size());
  std::set<std::pair<double, int>> by_yield;
  std::set<std::pair<int, int>> by_end;
  Count load = 0;
  const auto release = [&](int item) {
    by_yield.erase({yields[item], item});
    by_end.erase({items[item].last, item});
    load -= room(item);
  };
  for (int item = 0; item < std::ssize(items); ++item) {
    if (knapsack.worth[item] == kNone) continue;
    while (!by_end.empty() && by_end.begin()->first < items[item].first) {
      release(by_end.begin()->second);
    }
    chosen[item] = true;
    by_yield.emplace(yields[item], item);
    by_end.emplace(items[item].last, item);
    for (load += room(item); load > capacity; release(by_yield.begin()->second)) {
      chosen[by_yield.begin()->second] = false;
    }
  }
  return chosen;
}

std::optional<ChoiceTable> ChoiceTable::build(const Knapsack& knapsack, Budget& budget) {
  constexpr std::size_t kMaxNodes = 2'000'000;
  using Mask = SlotLoads::Mask;
  const Packing& packing = knapsack.packing;
  SlotLoads loads;
  if (!loads.assign(knapsack)) return std::nullopt;
  ChoiceTable table;
  table.worth_ = knapsack.worth;
  std::vector<Mask> masks{0};  // Of each node.
  std::vector<std::size_t> layers{0, 1};
  for (int item = 0; item < packing.count(); ++item) {
    const int first = packing.items[item].first;
    const int next = item + 1 < packing.count() ? packing.items[item + 1].first : packing.sections;
    std::unordered_map<Mask, int> known;
    const auto node_after = [&](Mask mask) {
      budget.spend(100 * (1 + next - first));
      if (first == next && !loads.fits(first, mask)) return -1;
      for (int section = first; section < next; ++section) {
        if (!loads.fits(section, mask)) return -1;
        mask &= ~loads.freed_after(section);
      }
      const auto [entry, is_new] = known.emplace(mask, masks.size());
      if (is_new) masks.push_back(mask);
      return entry->second;
    };
    for (std::size_t node = layers[item]; node < layers[item + 1]; ++node) {
      const Mask slot = loads.slot(item);
      table.nodes_.push_back({node_after(masks[node]), slot ? node_after(masks[node] | slot) : -1});
      if (masks.size() > kMaxNodes || budget.exhausted()) return std::nullopt;
    }
    layers.push_back(masks.size());
  }
  table.nodes_.resize(masks.size());
  for (int item = packing.count() - 1; item >= 0; --item) {
    for (std::size_t index = layers[item]; index < layers[item + 1]; ++index) {
      Node& node = table.nodes_[index];
      const auto through = [&](int child, Count worth) {
        return child < 0 || table.nodes_[child].best < 0 ? kNone : worth + table.nodes_[child].best;
      };
      node.best = std::max(through(node.skip, 0), through(node.take, knapsack.worth[item]));
    }
  }
  return table;
}

bool ChoiceTable::enumerate(
    const Count& beaten, Budget& budget,
    const std::function<void(const std::vector<bool>&, Count)>& visit) const {
  // A path so far: it leads to `node` by taking or skipping the item before `item`.
  struct Path {
    Count promise;
    int item;
    bool took;
    int node;
    int parent;
  };
  constexpr std::size_t kMaxPaths = 4'000'000;
  std::vector<Path> paths{{bound(), 0, false, 0, -1}};
  std::priority_queue<std::pair<Count, int>> open;
  for (open.emplace(bound(), 0); !open.empty() && open.top().first > beaten;) {
    if (budget.exhausted() || paths.size() > kMaxPaths) return false;
    budget.spend(100);
    const int index = open.top().second;
    const Path path = paths[index];
    open.pop();
    if (path.item == std::ssize(worth_)) {
      std::vector<bool> chosen(worth_.size());
      for (int at = index; at > 0; at = paths[at].parent)
        chosen[paths[at].item - 1] = paths[at].took;
      visit(chosen, path.promise);
      continue;
    }
    const Node& node = nodes_[path.node];
    for (const bool took : {false, true}) {
      const int child = took ? node.take : node.skip;
      if (child < 0 || nodes_[child].best < 0) continue;
      const Count promise =
          path.promise - node.best + nodes_[child].best + (took ? worth_[path.item] : 0);
      open.emplace(promise, paths.size());
      paths.push_back({promise, path.item + 1, took, child, index});
    }
  }
  return true;
}

}  // namespace tilewright::packing
