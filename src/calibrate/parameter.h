#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/chip/architecture.h"

namespace tilewright::calibration {

enum class Quantity : std::uint8_t {
  bandwidth,
  setup_cycles,
  row_cycles,
  latency_cycles,
  burst,
  load_cycles,
  fill_cycles,
  step_cycles,
  overlap,
  start_cycles,
};

// A number in a chip that measured cycles can tell.
struct Parameter {
  std::string name;  // "dram.bandwidth".
  std::string level;
  Quantity quantity = Quantity::bandwidth;
  std::vector<int> ports;  // Those that have this bandwidth.
};

// Null when neither the chip nor its side units have it.
Level* find_level(Architecture& chip, const std::string& name);

// Those that the chip lists as unknown. Throws BadInput for a name that is no parameter, and for
// two that name the same.
std::vector<Parameter> unknown_parameters(const Architecture& chip);

double value_of(Architecture chip, const Parameter& parameter);
void set_value(Architecture& chip, const Parameter& parameter, double value);

// Of a value; empty for a share.
std::string_view unit_of(Quantity quantity);

// The fit moves a value's burden: a number from 0 up, with which time grows about in proportion.
// That of a bandwidth is the cycles per bit, and that of an overlap the share that is exposed.
double value_at(Quantity quantity, double burden);
double burden_of(Quantity quantity, double value);

}  // namespace tilewright::calibration
