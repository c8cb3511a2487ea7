#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/job.h"
#include "model/figures.h"
#include "parity/peers.h"
#include "parity/searches.h"

namespace tilewright::parity {
namespace {

// A string is a decimal as published, good to half a unit of its last digit.
void compare_published(const std::string& field, double ours, const Json& theirs, Check& check) {
  if (!theirs.is_string()) return check.compare(field, ours, theirs);
  const std::string text = theirs;
  const std::size_t end = std::min(text.find('e'), text.size());
  const std::size_t point = text.find('.');
  const int decimals = point == std::string::npos ? 0 : static_cast<int>(end - point - 1);
  const int exponent = end == text.size() ? 0 : std::stoi(text.substr(end + 1));
  const double value = std::stod(text);
  const double slack = 0.5 * std::pow(10.0, exponent - decimals) + 1e-12 * value;
  if (std::abs(ours - value) > slack) check.compare(field, ours, value);
}

// Its counts are those of one instance.
Json tensor_of(const LayerCost& cost, std::size_t operand, std::size_t mark) {
  const Holding& holding = cost.traffic.operands[operand][mark];
  const auto instances = static_cast<double>(cost.traffic.instances[holding.memory]);
  Json tensor{{"tile", holding.tile}, {"instances", instances}};
  for (const Direction direction : {Direction::read, Direction::fill, Direction::update}) {
    tensor[name_of(direction)] = static_cast<double>(holding.flows[direction].elements) / instances;
  }
  double pj = 0;
  for (const double part : cost.energy.access_pj[operand][mark].values) pj += part;
  tensor["energy_pj"] = pj;
  return tensor;
}

Json level_of(const Problem& problem, const Nest& nest, const LayerCost& cost, int m) {
  const Memory& memory = problem.memories[m];
  Json level{{"name", memory.name},
             {"block_size", memory.width / memory.stored_bits[Role::output]},
             {"cycles", cost.timing.cycles},
             {"leakage_pj", level_figures(problem, nest, cost)[m].leakage_pj},
             {"tensors", Json::object()}};
  for (std::size_t o = 0; o < nest.marks.size(); ++o) {
    for (std::size_t i = 0; i < nest.marks[o].size(); ++i) {
      if (nest.marks[o][i].memory != m) continue;
      level["tensors"][problem.layer.operands[o].name] = tensor_of(cost, o, i);
    }
  }
  return level;
}

Json figures_of(const Problem& problem, const Nest& nest, const LayerCost& cost) {
  const double pj = cost.energy.total_pj;
  Json levels = Json::array();
  for (int m = 0; m < std::ssize(problem.memories); ++m) {
    levels.push_back(level_of(problem, nest, cost, m));
  }
  return {{"macs", problem.layer.macs()},
          {"cycles", cost.timing.cycles},
          {"utilization_percent", 100 * cost.utilization},
          {"energy_uj", pj * 1e-6},
          {"edp_j_cycles", edp_of(cost) * 1e-12},
          {"fj_per_mac", pj * 1e3 / static_cast<double>(problem.layer.macs())},
          {"compute",
           {{"name", problem.compute.name},
            {"instances", cost.traffic.units},
            {"cycles", cost.timing.compute_cycles},
            {"energy_pj", cost.energy.compute_pj}}},
          {"levels", levels}};
}

JobSources sources_of(const Json& files, const Session& session) {
  JobSources sources;
  for (const auto& file : files.items()) {
    const bool is_chip = file.key() == "architecture" || file.key() == "ert";
    (file.key() == "problem" ? sources.workloads
     : is_chip               ? sources.architectures
                             : sources.mappings)
        .push_back(session.path(file.value()));
  }
  return sources;
}

// Our search, from the same files without the mapping, must do no worse than Timeloop's did.
void compare_search(Json files, const LayerCost& published, const Session& session, Check& check) {
  files.erase("mapping");
  Notices notices;
  const Job job = load_job(sources_of(files, session), {}, notices);
  MapRequest request{make_problem(*layers_of(job.network).at(0), job.chip.value())};
  request.constraints =
      job.chip->constraints & job.directive_for(request.problem, notices).constraints;
  MapOptions options{.objective = Objective::energy};  // For files that name none.
  for (const Objective objective : kMapObjectives) {
    if (name_of(objective) == job.objective) options.objective = objective;
  }
  const auto [found, seconds] = search(request, options.objective, check);
  const double theirs = value_of(options, request.problem, published);
  const bool tied = options.objective == Objective::cycles && found.value == theirs;
  const std::string gain =
      tied ? Gains("equal cycles, and energy")
                 .require(published.energy.total_pj, found.cost.energy.total_pj, check)
           : Gains(job.objective).require(theirs, found.value, check);
  check.remark(fmt::format("our search: {}; {:.1f} ms", gain, 1e3 * seconds));
}

void compare_case(const Json& record, const Session& session, Check& check) {
  Notices notices;
  const Job job = load_job(sources_of(record.at("files"), session), {}, notices);
  const Problem problem = make_problem(*layers_of(job.network).at(0), job.chip.value());
  const Nest nest = resolve(problem, job.directive_for(problem, notices).mapping.value());
  const LayerCost cost = evaluate(problem, nest);
  if (record.value("mapper_result", false))
    compare_search(record.at("files"), cost, session, check);

  Json expect = record.at("expect");
  const double sum = expect.at("energy_pj_sum");
  check.compare("energy_pj_sum", cost.energy.total_pj, sum,
                expect.at("energy_pj_sum_tolerance").get<double>() / sum);
  expect.erase("energy_pj_sum");
  expect.erase("energy_pj_sum_tolerance");
  Json theirs = expect.flatten();
  const Json ours = figures_of(problem, nest, cost).flatten();
  for (const auto& item : ours.items()) {
    const Json published = theirs.value(item.key(), Json{});
    if (item.value().is_number()) {
      compare_published(item.key(), item.value(), published, check);
    } else {
      check.compare(item.key(), item.value(), published);
    }
    theirs.erase(item.key());
  }
  check.compare("", Json::object(), theirs);
}

}  // namespace

bool run_timeloop_case(const Json& record, Session& session) {
  if (!record.contains("files") || !record.at("files").contains("ert")) return false;
  session.run(record.value("id", "case"),
              [&](Check& check) { compare_case(record, session, check); });
  return true;
}

}  // namespace tilewright::parity
