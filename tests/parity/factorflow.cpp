#include <algorithm>

#include "model/figures.h"
#include "model/traffic/traffic.h"
#include "model/validity.h"
#include "parity/factorflow_problem.h"
#include "parity/peers.h"

namespace tilewright::parity {
namespace {

constexpr double kTolerance = 1e-9;

// The expected figures, with the levels by name and the corrections applied.
Json expected_of(const Json& record) {
  Json expect = record.at("expect");
  Json levels = Json::object();
  for (Json level : expect.value("levels", Json::array())) {
    const std::string name = level.at("name");
    level.erase("name");
    levels[name] = level;
  }
  expect["levels"] = levels;
  const Json corrected = record.value("corrected", Json::object());
  for (const auto& item : corrected.items()) {
    std::string path = "/" + item.key();
    std::ranges::replace(path, '.', '/');
    expect[Json::json_pointer(path)] = item.value();
  }
  return expect;
}

// Its reads include drains and its writes fills. A free drain counts as none.
Json counts_of(const Holding& holding, Role role) {
  const auto paid = [&](Direction direction) {
    const Flow& flow = holding.flows[direction];
    return flow.accesses > 0 ? flow.elements : 0;
  };
  Json counts{{"reads", paid(Direction::read) + paid(Direction::drain)},
              {"writes", paid(Direction::fill) + paid(Direction::update)}};
  if (role == Role::output) {
    counts["fills"] = paid(Direction::fill);
    counts["drains"] = paid(Direction::drain);
  }
  return counts;
}

void compare_levels(const Problem& problem, const Nest& nest, const LayerCost& cost,
                    const Json& expected, Check& check) {
  const std::vector<LevelFigures> figures = level_figures(problem, nest, cost);
  for (int m = 0; m < std::ssize(problem.memories); ++m) {
    const std::string field = "levels." + problem.memories[m].name;
    Json theirs = expected.at(problem.memories[m].name);
    const auto compare = [&](const std::string& key, const Json& ours, double tolerance) {
      check.compare(field + "." + key, ours, theirs.value(key, Json{}), tolerance);
      theirs.erase(key);
    };
    compare("instances", cost.traffic.instances[m], 0);
    for (std::size_t o = 0; o < nest.marks.size(); ++o) {
      const Role role = problem.layer.operands[o].role;
      for (const Holding& holding : cost.traffic.operands[o]) {
        if (holding.memory == m) compare(std::string{name_of(role)}, counts_of(holding, role), 0);
      }
    }
    const auto needed = [&](Direction direction) {
      return figures[m].needed_bandwidth[direction] / kFactorFlowBits;
    };
    compare("ideal_bandwidth",
            {{"read", needed(Direction::read)},
             {"drain", needed(Direction::drain)},
             {"fill", needed(Direction::fill)},
             {"update", needed(Direction::update)}},
            kTolerance);
    compare("latency_read_drain", figures[m].pace.reading, kTolerance);
    compare("latency_fill_update", figures[m].pace.writing, kTolerance);
    // A stall is a difference, so its error is relative to the whole.
    theirs["stall_cycles"] = theirs.at("stall_cycles").get<double>() + cost.timing.cycles;
    compare("stall_cycles", figures[m].stall_cycles + cost.timing.cycles, kTolerance);
    check.compare(field, Json::object(), theirs);
  }
}

void compare_case(const Json& record, const Session& session, Check& check) {
  const auto [problem, constraints] = factorflow_task(record, session);
  const Nest nest = factorflow_nest(record.at("mapping"), problem);
  const LayerCost cost = price_regardless(problem, nest, count_traffic(problem, nest));
  const std::vector<Violation> broken =
      violations_of(problem, nest, cost.traffic, constraints, Minima::strict);
  Json expected = expected_of(record);
  check.compare("valid", broken.empty(), expected.at("valid"));
  if (expected.contains("rule")) {
    const auto is_theirs = [&](const Violation& violation) {
      const std::string rule{violation.rule == Rule::units ? "mesh" : name_of(violation.rule)};
      return expected.at("level") == violation.level && expected.at("rule") == rule;
    };
    return check.compare("rule", std::ranges::any_of(broken, is_theirs), true);
  }
  for (const Violation& violation : broken) {
    if (expected.at("valid")) check.remark(violation.cause);
  }
  check.compare("macs", problem.layer.macs(), expected.at("macs"));
  compare_levels(problem, nest, cost, expected.at("levels"), check);
  for (const char* done : {"valid", "macs", "levels"}) expected.erase(done);
  check.compare("",
                {{"utilization", spatial_utilization(problem, cost.traffic)},
                 {"energy_pj", cost.energy.total_pj},
                 {"energy_no_leakage_pj", cost.energy.total_pj - cost.energy.leakage_pj},
                 {"cycles", cost.timing.cycles},
                 {"edp", edp_of(cost)},
                 {"wart", wart_of(problem, cost)}},
                expected, kTolerance);
}

}  // namespace

bool run_factorflow_case(const Json& record, Session& session) {
  if (!record.contains("settings") || !record.at("settings").contains("bias_read") ||
      !record.contains("expect")) {
    return false;
  }
  session.run(record.value("id", "case"),
              [&](Check& check) { compare_case(record, session, check); });
  return true;
}

}  // namespace tilewright::parity
