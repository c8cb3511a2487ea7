#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "calibrate/parameter.h"
#include "core/mapping/nest.h"
#include "core/mapping/traffic.h"

namespace tilewright::calibration {

// One run of one layer on the hardware.
struct Measurement {
  Problem problem;  // On the chip as given, but for the sizes that this run had.
  Nest nest;
  double cycles = 0;
  SourceLocation where;
  bool timed = false;  // It was measured as a time, and `cycles` are of the given clock.
};

using Values = std::vector<double>;  // Per parameter.
using Rows = std::vector<int>;       // Among the measurements.

// The model's cycles for the measured runs, under any values of the parameters.
// Times and rates do not change what moves, so traffic is counted anew only when the rest change.
class Predictor {
 public:
  // The measurements must outlive it. Throws BadInput if the chip cannot have these parameters.
  Predictor(const Architecture& chip, std::span<const Measurement> measurements);
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;

  const std::vector<Parameter>& parameters() const { return parameters_; }
  const Values& given() const { return given_; }
  double measured(int row) const { return measurements_[row].cycles; }
  Rows all_rows() const;

  bool allows(const Values& values) const;  // Whether they make a valid chip.
  Architecture chip_with(const Values& values) const;
  std::vector<double> cycles(const Values& values, const Rows& rows);

 private:
  struct Run {
    Problem* problem = nullptr;  // In units_. It may be another run's, but for the next.
    std::vector<std::vector<Arrangement>> arrangements;
    Traffic traffic;
    double step_share = 1;  // Its step's cycles over its unit's first run's, as zeros differ.
    bool timed = false;     // As its measurement is.
  };
  // The runs on one compute unit.
  struct UnitRuns {
    int first_row = 0;
    std::deque<Problem> problems;
  };

  Values all_in_force(Values values) const;
  Problem problem_of(int row, const Architecture& chip) const;
  void count_traffic_for(const Values& values);
  void retime(const Architecture& chip);
  static double cycles_of(Run& run, const Nest& nest);

  Architecture chip_;
  std::span<const Measurement> measurements_;
  std::vector<Parameter> parameters_;
  Values given_;
  std::optional<Values> counted_for_;
  std::vector<Run> runs_;  // Per measurement.
  std::map<std::string, UnitRuns> units_;
};

}  // namespace tilewright::calibration
