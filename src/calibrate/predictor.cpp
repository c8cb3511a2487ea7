#include "calibrate/predictor.h"

#include <algorithm>
#include <numeric>

#include "model/cost.h"
#include "model/traffic/traffic.h"

namespace tilewright::calibration {
namespace {

constexpr std::size_t kMostCachedChoices = 64;

}  // namespace

Predictor::Predictor(const Architecture& chip, std::span<const Measurement> measurements)
    : chip_(chip), measurements_(measurements), parameters_(unknown_parameters(chip)) {
  Values probe;
  for (const Parameter& parameter : parameters_) {
    given_.push_back(parameter.value_in(chip));
    probe.push_back(first_step(parameter, given_.back()));
  }
  const Architecture full = chip_with(all_in_force(probe));
  try {
    validate(full);
  } catch (const BadInput& error) {
    throw BadInput(error.where(), "with its unknowns set, " + error.cause(), error.remedy());
  }
}

bool Predictor::allows(const Values& values) const {
  try {
    validate(chip_with(all_in_force(values)));
    return true;
  } catch (const BadInput&) {
    return false;
  }
}

Rows Predictor::all_rows() const {
  Rows rows(measurements_.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// Transfers, rows and passes are counted only where they take time, so each is given some.
Values Predictor::all_in_force(Values values) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Parameter& parameter = parameters_[i];
    const bool moves_bits = is_whole(parameter.unit) || parameter.unit == Unit::mean_bits ||
                            parameter.unit == Unit::ratio;
    if (!moves_bits) values[i] = value_at(response_of(parameter), 1);
  }
  return values;
}

Architecture Predictor::chip_with(const Values& values) const {
  Architecture chip = chip_;
  for (std::size_t i = 0; i < values.size(); ++i) set_value(chip, parameters_[i], values[i]);
  return chip;
}

std::vector<Traffic>& Predictor::traffic_for(const Values& values) {
  const Values key = all_in_force(values);
  if (traffic_.size() >= kMostCachedChoices && !traffic_.contains(key)) traffic_.clear();
  std::vector<Traffic>& traffic = traffic_[key];
  if (!traffic.empty()) return traffic;
  const Architecture chip = chip_with(key);
  for (const int row : all_rows()) {
    traffic.push_back(count_traffic(problem_of(row, chip), measurements_[row].nest));
  }
  return traffic;
}

// With the sizes that the run had.
Problem Predictor::problem_of(int row, const Architecture& chip) const {
  const Problem& run = measurements_[row].problem;
  Problem problem = make_problem(run.layer, chip);
  for (std::size_t a = 0; a < run.arrays.size(); ++a) problem.arrays[a].size = run.arrays[a].size;
  for (std::size_t m = 0; m < run.memories.size(); ++m) {
    problem.memories[m].size = run.memories[m].size;
    problem.memories[m].size_in_elements = run.memories[m].size_in_elements;
  }
  return problem;
}

std::vector<double> Predictor::cycles(const Values& values, const Rows& rows) {
  std::vector<Traffic>& traffic = traffic_for(values);
  const Architecture chip = chip_with(values);
  std::vector<double> cycles;
  cycles.reserve(rows.size());
  for (const int row : rows) {
    const Measurement& run = measurements_[row];
    LayerCost cost = price_regardless(problem_of(row, chip), run.nest, std::move(traffic[row]));
    traffic[row] = std::move(cost.traffic);
    cycles.push_back(cost.timing.cycles * (run.timed ? chip_.clock_mhz / chip.clock_mhz : 1));
  }
  return cycles;
}

}  // namespace tilewright::calibration
