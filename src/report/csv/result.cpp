#include <fmt/format.h>

#include <algorithm>

#include "commands/job/totals.h"
#include "report/csv/sheet.h"
#include "report/reports.h"
#include "report/sections.h"

namespace tilewright {
namespace {

std::vector<Cell> header_of(const Totals& total, bool searched) {
  std::vector<Cell> header{"name",   "op",          "kind",       "macs",  "energy_pj",
                           "cycles", "utilization", "bottleneck", "bypass"};
  if (searched) header.insert(header.end(), {"objective", "lower_bound", "proven"});
  header.insert(header.end(), {"compute_pj", "interconnect_pj", "leakage_pj"});
  for (const LevelTotals& level : total.levels) header.emplace_back(level.name + ".energy_pj");
  header.emplace_back("note");
  return header;
}

std::string list_bypasses(const LayerResult& layer) {
  std::vector<std::string> paths;
  for (const Bypass& bypass : layer.bypasses()) {
    paths.push_back(layer.problem.memories[bypass.memory].name + ":" +
                    layer.problem.layer.operands[bypass.operand].name);
  }
  return fmt::to_string(fmt::join(paths, " "));
}

// Without the name.
std::vector<Cell> row_of(const LayerResult& layer, const Totals& total) {
  const Layer& source = layer.problem.layer;
  const Totals own = totals_of(layer);
  std::vector<Cell> row{source.op,
                        std::string(name_of(source.kind)),
                        own.macs,
                        own.energy_pj,
                        own.cycles,
                        layer.cost.utilization,
                        bottleneck_of(layer.problem, layer.cost.timing),
                        list_bypasses(layer)};
  if (const std::optional<Search>& search = layer.search) {
    row.insert(row.end(), {std::string(name_of(search->objective)), lower_bound_of(*search),
                           search->proven ? "true" : "false"});
  }
  row.insert(row.end(), {own.compute_pj, own.interconnect_pj, own.leakage_pj});
  for (const LevelTotals& level : total.levels) {
    const auto found = std::ranges::find(own.levels, level.name, &LevelTotals::name);
    row.emplace_back(found == own.levels.end() ? 0.0 : found->energy_pj());
  }
  row.emplace_back("");
  return row;
}

}  // namespace

std::string to_csv(const Result& result) {
  const Totals total = totals_of(result);
  const std::vector<Cell> header = header_of(total, total_search(result).has_value());
  const auto rests = derive_each(
      result.distinct, [&](const LayerResult& layer) { return csv_row(row_of(layer, total)); });
  return csv_row(header) + csv_rows(result.layers, rests) +
         not_modelled_csv(result.not_modelled, header.size());
}

}  // namespace tilewright
