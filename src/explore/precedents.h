#pragma once

// What a sweep has learnt of each layer serves its later designs in two ways.
//
// A search is a function of its canonical request and its allowance of work, and is remembered as
// such. So its answer is the same whether or not another design asked first.
//
// A design that is no better in any resource than one before inherits that one's bounds. Those
// depend on the order of the work, and so may only rule a design out.

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "explore/canonical.h"

namespace tilewright::explore {

struct Bounds {
  Cost every;          // No mapping takes less of either figure.
  Cost optimum;        // The best mapping for the objective takes no less.
  bool exact = false;  // It takes just that.

  void raise_to(const Bounds& other);
};

// The end of one search.
struct Searched {
  Nest nest;
  Cost cost;
  double value = 0;  // These four are as in MappedLayer.
  double lower_bound = 0;
  bool proven = false;
  bool cut_off = false;
  std::optional<std::int64_t> allowance;  // Empty where the mapper set its own limit.
  std::int64_t work = 0;
};

class Family;

// One layer on one design.
class Case {
 public:
  const MapRequest& request() const { return request_; }

  // From the designs before it, with no search.
  Bounds inherited() const;
  // From its own set-up, with no search.
  Bounds bounded() const;
  // What the best of the latest nests of like designs costs here; empty if none fits.
  std::optional<Cost> guess() const;
  std::optional<Cost> better_of(std::optional<Cost> a, std::optional<Cost> b) const;
  // What one of its own searches shows.
  Bounds bounds_from(const Searched& searched) const;

  // Throws Infeasible.
  Searched search(std::optional<std::int64_t> allowance, const std::atomic<bool>* stop) const;

  // Its optimum, if that of a case with more resources is proven well within this allowance, and
  // costs the same here.
  std::optional<Searched> optimum_of(const Case& better, std::int64_t allowance,
                                     const std::atomic<bool>* stop) const;

 private:
  friend class Precedents;

  std::optional<Cost> cost_of(const Nest& nest) const;
  Bounds carried_over(const Resources& better, const Searched& optimum) const;

  MapRequest request_;  // Canonical.
  Objective objective_ = Objective::edp;
  Resources resources_;
  std::shared_ptr<Family> family_;
};

// For one set of workloads. Its methods and those of its cases may be called from any thread.
// It forgets what is old, which costs only time.
class Precedents {
 public:
  // `layer` numbers the layers of all workloads.
  Case case_of(std::size_t layer, Objective objective, MapRequest request);

  // How often the mapper has searched.
  std::int64_t searches() const { return tally_->searches; }

  struct Tally {
    std::atomic<std::int64_t> searches = 0;
    std::atomic<std::int64_t> bytes = 0;  // Roughly, of what is remembered.
  };

 private:
  std::mutex mutex_;
  // By layer, objective and the arrays' sizes.
  std::map<std::vector<Count>, std::vector<std::shared_ptr<Family>>> families_;
  std::shared_ptr<Tally> tally_ = std::make_shared<Tally>();
};

}  // namespace tilewright::explore
