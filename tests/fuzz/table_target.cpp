#include <cmath>

#include "checks.h"
#include "core/mapping/nest.h"
#include "io/costs/costs.h"
#include "io/csv/buffers.h"
#include "io/measurements/measurements.h"
#include "text_mutator.h"

namespace tilewright::fuzz {
namespace {

void run_buffers(std::string_view text) {
  Notices notices;
  looks_like_buffer_csv(text);
  const AllocationProblem problem = read_buffer_csv(text, "table", 1, notices).problem;
  validate(problem);
  const std::string written = write_buffer_csv(problem.buffers);
  try {
    const BufferTable again = read_buffer_csv(written, "written", 1, notices);
    require(write_buffer_csv(again.problem.buffers) == written, written + "reads back changed");
  } catch (const BadInput& error) {
    require(false, written + error.what());
  }
}

void run_measurements(std::string_view text) {
  Notices notices;
  static const Architecture chip = load_job({{}, {"gemmini"}}, {}, notices).chip.value();
  for (const MeasuredRun& run : read_measurements(text, "table", {"scratchpad"}, notices)) {
    if (!run.layer || run.mapping.empty()) continue;
    const Problem problem = make_problem(*run.layer, chip);
    resolve(problem, parse_nest_line(run.mapping, problem, run.where));
  }
}

void run_costs(std::string_view text) {
  Notices notices;
  const CostTable table = read_costs(text, "table", notices);
  for (const std::string& component : table.names()) {
    const Price price = table.price(component, {.process_nm = 16, .width = 32, .size = 1 << 18});
    require(!std::isnan(price.read_pj + price.area_mm2), "a price is no number");
  }
}

// The first line says which table follows.
void run_table(std::string_view input) {
  const std::string_view text = input.substr(input.find('\n') + 1);
  if (input.starts_with("=== measurements")) return run_measurements(text);
  if (input.starts_with("=== costs")) return run_costs(text);
  run_buffers(text);
}

}  // namespace

Target csv_target() {
  return text_target("csv", run_table, files_in("tests/fuzz/inputs/csv"),
                     {"io/csv", "io/costs", "io/measurements"});
}

}  // namespace tilewright::fuzz
