#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/chip/architecture.h"
#include "core/mapping/mapping.h"
#include "core/mapping/problem.h"

namespace tilewright {

inline constexpr std::size_t kMaxMeasurementBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxMeasurements = 20'000;

// One row of a table of measurements.
struct MeasuredRun {
  SourceLocation where;
  std::string name;            // Empty if the row gives none.
  std::optional<Layer> layer;  // Empty when the name is that of a workload's layer.
  std::string mapping;         // A nest on one line, a file's path, or empty.
  double cycles = 0;
  std::vector<std::pair<std::string, std::string>> sizes;  // Levels, and their sizes as written.
  bool timed = false;  // The table gives a time, which the clock turned into `cycles`.
};

// Throws BadInput. `levels` are the names of those whose size a row may give. The clock is for
// measurements in a unit of time.
std::vector<MeasuredRun> read_measurements(std::string_view text, const std::string& file,
                                           const std::vector<std::string>& levels, Notices& notices,
                                           double clock_mhz = 0);

// Reads "k4 [sram] c8 k16@columns [registers: weight] p7". Throws BadInput at `where`.
Mapping parse_nest_line(std::string_view text, const Problem& problem, const SourceLocation& where);

}  // namespace tilewright
