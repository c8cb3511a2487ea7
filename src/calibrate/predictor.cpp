#include "calibrate/predictor.h"

#include <numeric>

#include "model/cost.h"
#include "model/traffic/traffic.h"

namespace tilewright::calibration {
namespace {

// Whether a number changes how long things take, and not what moves.
bool is_timing(Unit unit) {
  return unit == Unit::cycles || unit == Unit::bandwidth || unit == Unit::share ||
         unit == Unit::megahertz;
}

// Gives every problem the timing of `wanted`, in the part of it that `owner_in` finds. The problems
// are on one compute unit, so the first shows what differs.
template <class Owner, class OwnerIn>
void copy_timing(const FieldTable<Owner>& table, const OwnerIn& owner_in, Problem& wanted,
                 const std::vector<Problem*>& problems) {
  for (const Field<Owner>& field : table) {
    copy_timing(field.members, owner_in, wanted, problems);
    if (!is_timing(field.unit)) continue;
    const double value = field.get(owner_in(wanted));
    if (field.get(owner_in(*problems.front())) == value) continue;
    for (Problem* problem : problems) field.set(owner_in(*problem), value);
  }
}

void copy_timing(Problem wanted, const std::vector<Problem*>& problems) {
  const auto copy = [&](const auto& table, const auto& owner_in) {
    copy_timing(table, owner_in, wanted, problems);
  };
  for (std::size_t m = 0; m < wanted.memories.size(); ++m) {
    copy(
        fields_of<Memory>(), [=](Problem & in) -> auto& { return in.memories[m]; });
    for (std::size_t p = 0; p < wanted.memories[m].ports.size(); ++p) {
      copy(
          fields_of<Port>(), [=](Problem & in) -> auto& { return in.memories[m].ports[p]; });
    }
  }
  for (std::size_t a = 0; a < wanted.arrays.size(); ++a) {
    copy(
        fields_of<Array>(), [=](Problem & in) -> auto& { return in.arrays[a]; });
  }
  copy(
      fields_of<Compute>(), [](Problem & in) -> auto& { return in.compute; });
}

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
    if (is_timing(parameter.unit)) values[i] = value_at(response_of(parameter), 1);
  }
  return values;
}

Architecture Predictor::chip_with(const Values& values) const {
  Architecture chip = chip_;
  for (std::size_t i = 0; i < values.size(); ++i) set_value(chip, parameters_[i], values[i]);
  return chip;
}

void Predictor::count_traffic_for(const Values& values) {
  const Values in_force = all_in_force(values);
  if (counted_for_ == in_force) return;
  counted_for_.reset();
  units_.clear();
  runs_.resize(measurements_.size());
  const Architecture chip = chip_with(in_force);
  for (const int row : all_rows()) {
    Run& run = runs_[row];
    run.problem = problem_of(row, chip);
    run.traffic = count_traffic(run.problem, measurements_[row].nest);
    UnitRuns& unit = units_[run.problem.compute.name];
    unit.rows.push_back(row);
    unit.problems.push_back(&run.problem);
    run.step_share = run.problem.compute.cycles / unit.problems.front()->compute.cycles;
  }
  counted_for_ = in_force;
}

// To make a problem takes far longer than to price it, so only each unit's first is made anew.
void Predictor::retime(const Architecture& chip) {
  for (const auto& [name, unit] : units_) {
    copy_timing(problem_of(unit.rows.front(), chip), unit.problems);
    const double step_cycles = unit.problems.front()->compute.cycles;
    for (const int row : unit.rows)
      runs_[row].problem.compute.cycles = step_cycles * runs_[row].step_share;
  }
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
  count_traffic_for(values);
  const Architecture chip = chip_with(values);
  retime(chip);
  std::vector<double> cycles;
  cycles.reserve(rows.size());
  for (const int row : rows) {
    const Measurement& measured = measurements_[row];
    Run& run = runs_[row];
    LayerCost cost = price_regardless(run.problem, measured.nest, std::move(run.traffic));
    run.traffic = std::move(cost.traffic);
    cycles.push_back(cost.timing.cycles * (measured.timed ? chip_.clock_mhz / chip.clock_mhz : 1));
  }
  return cycles;
}

}  // namespace tilewright::calibration
