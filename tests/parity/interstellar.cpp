#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/energy/interconnect.h"
#include "model/figures.h"
#include "model/traffic/traffic.h"
#include "model/validity.h"
#include "parity/interstellar_problem.h"
#include "parity/peers.h"

namespace tilewright::parity {
namespace {

using interstellar::Tier;

constexpr double kTolerance = 1e-9;

Json per_role(const Json& value) {
  return {{"input", value}, {"output", value}, {"weight", value}};
}

std::string role_of(const Problem& problem, std::size_t operand) {
  return std::string{name_of(problem.layer.operands[operand].role)};
}

class Comparison {
 public:
  Comparison(const Json& record, Check& check)
      : expect_(record.at("expect")),
        check_(check),
        task_(interstellar_task(record)),
        problem_(task_.problem),
        nest_(interstellar_nest(record.at("mapping"), task_)),
        cost_(price_regardless(problem_, nest_, count_traffic(problem_, nest_))) {}

  void run() {
    check_.compare("macs", problem_.layer.macs(), expect_.at("macs"));
    check_.compare("ideal_cycles", ideal_cycles(problem_), expect_.at("ideal_cycles"));
    check_.compare("total_cost", cost_.energy.total_pj, expect_.at("total_cost"), kTolerance);
    for (std::size_t level = 0; level < task_.resource.tiers.size(); ++level) compare_level(level);
    for (const Json& array : expect_.at("arrays")) compare_array(array);
    compare_validity();
  }

 private:
  void compare_level(std::size_t level) {
    const std::vector<std::vector<TileFigures>> tiles =
        tile_figures(problem_, nest_, cost_.traffic);
    Json ours{
        {"accesses", per_role({})}, {"bank_size", per_role({})}, {"block_size", per_role({})}};
    double pj = 0;
    for (std::size_t o = 0; o < tiles.size(); ++o) {
      for (std::size_t i = 0; i < tiles[o].size(); ++i) {
        const Holding& holding = cost_.traffic.operands[o][i];
        if (level_of(problem_.memories[holding.memory].name) != level) continue;
        const std::string role = role_of(problem_, o);
        ours["accesses"][role] =
            holding.flows[role == "output" ? Direction::update : Direction::read].elements;
        ours["bank_size"][role] = tiles[o][i].bank;
        ours["block_size"][role] = tiles[o][i].block;
        for (const double part : cost_.energy.access_pj[o][i].values) pj += part;
      }
    }
    ours["level_cost"] = pj;
    for (const auto& item : ours.items()) {
      const Json& theirs = expect_.at(item.key()).at(level);
      if (theirs.is_null()) continue;
      check_.compare(fmt::format("{}[{}]", item.key(), level), item.value(), theirs,
                     item.key() == "level_cost" ? kTolerance : 0);
    }
  }

  // Its entries are the near hops or the bus, and then the far hops of each axis.
  void compare_array(const Json& theirs) {
    const std::size_t level = theirs.at("level");
    const Tier& tier = task_.resource.tiers.at(level);
    Json accesses(theirs.at("accesses").size(), per_role(0));
    double pj = 0;
    const std::string field = fmt::format("arrays[level {}]", level);
    for (const Deliveries& each : count_deliveries(problem_, nest_, cost_.traffic)) {
      if (level_of(problem_.arrays[each.array].name) != level) continue;
      const int entry = each.folded ? 1 + each.array - array_index(problem_, tier.axes[0].name) : 0;
      accesses.at(entry)[role_of(problem_, each.operand)] = each.elements;
      check_.compare(field + ".prices", each.pj, theirs.at("prices").at(entry), kTolerance);
      pj += each.elements * each.pj;
    }
    check_.compare(field + ".accesses", accesses, theirs.at("accesses"));
    check_.compare(field + ".cost", pj, theirs.at("cost"), kTolerance);
  }

  // What an axis may take limits its search alone. It wants even a tiny layer to fill a memory.
  void compare_validity() {
    Constraints rules = task_.resource.chip.constraints;
    rules.arrays.clear();
    std::set<std::string> broken;
    for (const Violation& violation :
         violations_of(problem_, nest_, cost_.traffic, rules, Minima::strict)) {
      const std::size_t level = level_of(violation.level);
      const bool underused = violation.rule == Rule::utilization;
      broken.insert(fmt::format("{}:{}", underused ? "underused" : name_of(violation.rule), level));
    }
    check_.compare("valid", broken.empty(), expect_.at("valid"));
    check_.compare("broken", broken, expect_.at("broken").get<std::set<std::string>>());
  }

  std::size_t level_of(const std::string& name) const {
    const std::vector<Tier>& tiers = task_.resource.tiers;
    const auto has_it = [&](const Tier& tier) {
      return std::ranges::count(tier.memories, name) > 0 ||
             std::ranges::count(tier.axes, name, &Array::name) > 0;
    };
    return std::ranges::find_if(tiers, has_it) - tiers.begin();
  }

  const Json& expect_;
  Check& check_;
  InterstellarTask task_;
  const Problem& problem_;
  Nest nest_;
  LayerCost cost_;
};

}  // namespace

bool run_interstellar_case(const Json& record, Session& session) {
  if (!record.contains("resource") || !record.contains("expect")) return false;
  session.run(record.value("id", "case"), [&](Check& check) { Comparison(record, check).run(); });
  return true;
}

}  // namespace tilewright::parity
