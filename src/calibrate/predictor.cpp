#include "calibrate/predictor.h"

#include <algorithm>
#include <numeric>

#include "model/cost.h"
#include "model/traffic/traffic.h"

namespace tilewright::calibration {
namespace {

constexpr double kSomeBurstBits = 8;

void copy_timing(const Problem& from, Problem& to) {
  for (std::size_t m = 0; m < to.memories.size(); ++m) {
    const Memory& source = from.memories[m];
    Memory& target = to.memories[m];
    target.transfers = source.transfers;
    target.passes.load_cycles = source.passes.load_cycles;
    target.passes.fill_cycles = source.passes.fill_cycles;
    for (std::size_t p = 0; p < target.ports.size(); ++p) {
      target.ports[p].bandwidth = source.ports[p].bandwidth;
    }
  }
  to.compute.cycles = from.compute.cycles;
  to.compute.overlap = from.compute.overlap;
  to.compute.start_cycles = from.compute.start_cycles;
}

}  // namespace

Predictor::Predictor(const Architecture& chip, std::span<const Measurement> measurements)
    : chip_(chip), measurements_(measurements), parameters_(unknown_parameters(chip)) {
  Values probe;
  for (const Parameter& parameter : parameters_) {
    given_.push_back(value_of(chip, parameter));
    probe.push_back(parameter.quantity == Quantity::burst ? kSomeBurstBits : 0);
  }
  const Architecture full = chip_with(all_in_force(probe));
  try {
    validate(full);
  } catch (const BadInput& error) {
    throw BadInput(error.where(), "with its unknowns set, " + error.cause(), error.remedy());
  }
  for (const Measurement& measurement : measurements) {
    Run run{make_problem(measurement.problem.layer, full)};
    run.problem.arrays = measurement.problem.arrays;
    for (std::size_t m = 0; m < run.problem.memories.size(); ++m) {
      run.problem.memories[m].size = measurement.problem.memories[m].size;
      run.problem.memories[m].size_in_elements = measurement.problem.memories[m].size_in_elements;
    }
    const auto example = std::ranges::find(examples_, run.problem.compute.name,
                                           [&](int r) { return runs_[r].problem.compute.name; });
    run.unit = static_cast<int>(example - examples_.begin());
    if (example == examples_.end()) {
      examples_.push_back(static_cast<int>(runs_.size()));
    } else {
      run.step_share = run.problem.compute.cycles / runs_[*example].problem.compute.cycles;
    }
    runs_.push_back(std::move(run));
  }
}

Rows Predictor::all_rows() const {
  Rows rows(runs_.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// Transfers, rows and passes are counted only where they take time, so each is given some.
Values Predictor::all_in_force(Values values) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Quantity quantity = parameters_[i].quantity;
    if (quantity != Quantity::burst) values[i] = value_at(quantity, 1);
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
  std::vector<Traffic>& traffic = traffic_[key];
  if (!traffic.empty()) return traffic;
  const std::vector<Problem> examples = examples_with(key);
  for (std::size_t row = 0; row < runs_.size(); ++row) {
    copy_timing(examples[runs_[row].unit], runs_[row].problem);
    traffic.push_back(count_traffic(runs_[row].problem, measurements_[row].nest));
  }
  return traffic;
}

std::vector<Problem> Predictor::examples_with(const Values& values) const {
  const Architecture chip = chip_with(values);
  std::vector<Problem> examples;
  examples.reserve(examples_.size());
  for (const int row : examples_) {
    examples.push_back(make_problem(measurements_[row].problem.layer, chip));
  }
  return examples;
}

std::vector<double> Predictor::cycles(const Values& values, const Rows& rows) {
  std::vector<Traffic>& traffic = traffic_for(values);
  const std::vector<Problem> examples = examples_with(values);
  std::vector<double> cycles;
  cycles.reserve(rows.size());
  for (const int row : rows) {
    Run& run = runs_[row];
    copy_timing(examples[run.unit], run.problem);
    run.problem.compute.cycles *= run.step_share;
    LayerCost cost =
        price_regardless(run.problem, measurements_[row].nest, std::move(traffic[row]));
    traffic[row] = std::move(cost.traffic);
    cycles.push_back(cost.timing.cycles);
  }
  return cycles;
}

}  // namespace tilewright::calibration
