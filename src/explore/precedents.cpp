#include "explore/precedents.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "model/link/cost_vector.h"
#include "model/traffic/capacity.h"
#include "model/traffic/traffic.h"

namespace tilewright::explore {
namespace {

constexpr std::size_t kMostFamilies = 32;     // Of one layer on arrays of the same sizes.
constexpr std::size_t kMostPrecedents = 512;  // In a family.
constexpr std::size_t kNestsForGuess = 4;
constexpr std::int64_t kMostBytes = std::int64_t{64} << 20;
constexpr std::int64_t kBytesOfFamily = 6000;
constexpr std::int64_t kBytesOfPrecedent = 800;

struct Precedent {
  Resources resources;
  Cost every;                                // As in Bounds.
  std::shared_ptr<const Searched> searched;  // Null where only bounds were worked out.
};

Cost most_of(const Cost& a, const Cost& b) {
  return {std::max(a.energy_pj, b.energy_pj), std::max(a.cycles, b.cycles)};
}

bool is_settled(const Searched& searched) { return searched.proven && !searched.cut_off; }

// The mapper changes course at half of its budget. Until then, the budget's size plays no part.
bool ends_early(const Searched& searched, std::int64_t allowance) {
  return !searched.cut_off && searched.allowance &&
         searched.work <= std::min(*searched.allowance, allowance) / 2;
}

}  // namespace

// The cases that differ only in their resources.
class Family {
 public:
  Family(MapRequest outline, std::shared_ptr<Precedents::Tally> tally)
      : outline_(std::move(outline)), tally_(std::move(tally)) {
    tally_->bytes += kBytesOfFamily;
  }

  bool has(const MapRequest& outline) const {
    return outline.problem == outline_.problem && outline.constraints == outline_.constraints;
  }

  void add(Precedent precedent) {
    tally_->bytes += kBytesOfPrecedent;
    if (precedent.searched) ++tally_->searches;
    const std::scoped_lock lock(mutex_);
    if (precedents_.size() == kMostPrecedents) precedents_.pop_front();
    precedents_.push_back(std::move(precedent));
  }

  // The oldest first.
  void for_each(auto visit) const {
    const std::scoped_lock lock(mutex_);
    std::ranges::for_each(precedents_, visit);
  }

  std::shared_ptr<const Searched> find(const Resources& resources, auto wanted) const {
    std::shared_ptr<const Searched> found;
    for_each([&](const Precedent& each) {
      if (each.searched && each.resources == resources && wanted(*each.searched))
        found = each.searched;
    });
    return found;
  }

 private:
  const MapRequest outline_;
  std::shared_ptr<Precedents::Tally> tally_;
  mutable std::mutex mutex_;
  std::deque<Precedent> precedents_;
};

void Bounds::raise_to(const Bounds& other) {
  every = most_of(every, other.every);
  if (exact) return;
  exact = other.exact;
  optimum = exact ? other.optimum : most_of(most_of(optimum, other.optimum), every);
}

Case Precedents::case_of(std::size_t layer, Objective objective, MapRequest request) {
  Case own;
  own.request_ = canonical(std::move(request));
  own.objective_ = objective;
  MapRequest outline = own.request_;
  own.resources_ = take_resources(outline);
  std::vector<Count> key{static_cast<Count>(layer), static_cast<Count>(objective)};
  for (const Array& array : outline.problem.arrays) key.push_back(array.size);

  const std::scoped_lock lock(mutex_);
  if (tally_->bytes > kMostBytes) {
    families_.clear();
    tally_->bytes = 0;
  }
  std::vector<std::shared_ptr<Family>>& families = families_[key];
  auto family = std::ranges::find_if(families, [&](const auto& one) { return one->has(outline); });
  if (family == families.end()) {
    if (families.size() == kMostFamilies) families.pop_back();
    family =
        families.insert(families.begin(), std::make_shared<Family>(std::move(outline), tally_));
  }
  own.family_ = *family;
  return own;
}

std::optional<Cost> Case::cost_of(const Nest& nest) const {
  Traffic traffic = count_traffic(request_.problem, nest);
  if (overfilled(request_.problem, traffic)) return std::nullopt;
  const LayerCost cost = price(request_.problem, nest, std::move(traffic));
  return Cost{cost.energy.total_pj, cost.timing.cycles};
}

// Each mapping here is one there too, where it is no slower and takes less energy by at least the
// least surcharge. So the optimum there is the one here, ties and all, if it loses no more than
// that. A product of energy and cycles weighs a surcharge by the cycles, and so allows none.
Bounds Case::carried_over(const Resources& better, const Searched& optimum) const {
  const bool same_prices = better.prices == resources_.prices;
  Cost least = optimum.cost;
  if (!same_prices && objective_ != Objective::edp) {
    least.energy_pj += lower_bound(surcharged(request_, better)).energy_pj;
  }
  const std::optional<Cost> cost = cost_of(optimum.nest);
  const Cost tied = least * (1 + kRounding);
  if (cost && cost->energy_pj <= tied.energy_pj && cost->cycles <= tied.cycles) {
    return {.optimum = *cost, .exact = true};
  }
  if (objective_ != Objective::energy) return {};
  // Where only ports are narrower and time is free, the same mappings take the least energy.
  const bool same_ties =
      same_prices && better.sizes == resources_.sizes && !leaks(request_.problem);
  return {.every = {least.energy_pj, 0}, .optimum = same_ties ? least : Cost{}};
}

Bounds Case::inherited() const {
  Bounds bounds;
  std::optional<Precedent> nearest;  // Of those with an optimum.
  family_->for_each([&](const Precedent& each) {
    if (!each.resources.covers(resources_)) return;
    bounds.raise_to({each.every});
    if (!each.searched || !is_settled(*each.searched)) return;
    if (!nearest || nearest->resources.covers(each.resources)) nearest = each;
  });
  if (!nearest || !is_monotone(request_)) return bounds;
  bounds.raise_to(nearest->resources == resources_
                      ? bounds_from(*nearest->searched)
                      : carried_over(nearest->resources, *nearest->searched));
  return bounds;
}

Bounds Case::bounded() const {
  std::optional<Cost> known;
  family_->for_each([&](const Precedent& each) {
    if (!each.searched && each.resources == resources_) known = each.every;
  });
  if (known) return {*known};
  const Cost every = lower_bound(request_);
  family_->add({resources_, every});
  return {every};
}

std::optional<Cost> Case::guess() const {
  std::vector<std::shared_ptr<const Searched>> latest;
  family_->for_each([&](const Precedent& each) {
    if (!each.searched) return;
    std::erase_if(latest, [&](const auto& other) { return other->nest == each.searched->nest; });
    if (latest.size() == kNestsForGuess) latest.erase(latest.begin());
    latest.push_back(each.searched);
  });
  std::optional<Cost> best;
  for (const auto& searched : latest) best = better_of(best, cost_of(searched->nest));
  return best;
}

std::optional<Cost> Case::better_of(std::optional<Cost> a, std::optional<Cost> b) const {
  const auto score = [&](const std::optional<Cost>& cost) {
    return cost ? score_of(objective_, cost->energy_pj, cost->cycles) : Score{};
  };
  return score(b) < score(a) ? b : a;
}

Bounds Case::bounds_from(const Searched& searched) const {
  return {{objective_ == Objective::energy ? searched.lower_bound : 0,
           objective_ == Objective::cycles ? searched.lower_bound : 0},
          searched.proven ? searched.cost : Cost{},
          searched.proven};
}

Searched Case::search(std::optional<std::int64_t> allowance, const std::atomic<bool>* stop) const {
  const auto repeats = [&](const Searched& other) {
    return other.allowance == allowance || (allowance && ends_early(other, *allowance));
  };
  if (const auto known = family_->find(resources_, repeats)) return *known;

  const MapOptions options{.objective = objective_, .threads = 1, .stop = stop};
  Budget budget(std::nullopt, allowance.value_or(0), stop);
  const MappedLayer found =
      map_layers({&request_, 1}, allowance ? drawing_on(budget, options) : options).front();
  Searched searched{.nest = found.nest,
                    .cost = {found.cost.energy.total_pj, found.cost.timing.cycles},
                    .value = found.value,
                    .lower_bound = found.lower_bound,
                    .proven = found.proven,
                    .cut_off = found.cut_off,
                    .allowance = allowance,
                    .work = budget.spent()};
  if (!budget.stopped()) {
    family_->add({resources_, bounds_from(searched).every, std::make_shared<Searched>(searched)});
  }
  return searched;
}

std::optional<Searched> Case::optimum_of(const Case& better, std::int64_t allowance,
                                         const std::atomic<bool>* stop) const {
  MapRequest outline = better.request_;
  take_resources(outline);
  if (!family_->has(outline) || !better.resources_.covers(resources_) ||
      better.resources_ == resources_) {
    return std::nullopt;
  }
  const auto too_long = [&](const Searched& other) {
    return other.allowance >= allowance && other.work > allowance / 2;
  };
  if (better.family_->find(better.resources_, too_long)) return std::nullopt;
  try {
    Searched optimum = better.search(allowance, stop);
    if (!optimum.proven || !ends_early(optimum, allowance)) return std::nullopt;
    const std::optional<Cost> cost = cost_of(optimum.nest);
    const bool stands =
        cost && cost->energy_pj == optimum.cost.energy_pj && cost->cycles == optimum.cost.cycles;
    return stands ? std::optional(std::move(optimum)) : std::nullopt;
  } catch (const Infeasible&) {
    return std::nullopt;  // Its own search says why.
  }
}

}  // namespace tilewright::explore
