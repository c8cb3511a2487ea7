#include <fmt/format.h>

#include "model/energy/interconnect.h"
#include "model/figures.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"

namespace tilewright {
namespace {

std::string tile_table(const LayerResult& layer) {
  const Problem& problem = layer.problem;
  Table table({{"operand"},
               {"tensor", Align::right},
               {"memory"},
               {"bank", Align::right},
               {"block", Align::right},
               {"accesses per element", Align::right}});
  const auto tiles = tile_figures(problem, layer.nest, layer.cost.traffic);
  for (int o = 0; o < std::ssize(tiles); ++o) {
    for (std::size_t i = 0; i < tiles[o].size(); ++i) {
      table.add_row({i == 0 ? problem.layer.operands[o].name : "",
                     i == 0 ? format_count(tensor_elements(problem, o)) : "",
                     problem.memories[layer.nest.marks[o][i].memory].name,
                     format_count(tiles[o][i].bank), format_count(tiles[o][i].block),
                     format_number(tiles[o][i].accesses_per_element)});
    }
  }
  return table.render(2);
}

std::string level_table(const LayerResult& layer) {
  Table::Titles figures;
  for (const Direction direction : kDirections) figures.emplace_back(name_of(direction));
  figures.insert(figures.end(), {"stall cycles", "leakage pJ"});
  Table table({"memory"}, figures);
  const std::vector<LevelFigures> levels = level_figures(layer.problem, layer.nest, layer.cost);
  for (std::size_t m = 0; m < levels.size(); ++m) {
    std::vector<std::string> row{layer.problem.memories[m].name};
    for (const double bits : levels[m].needed_bandwidth.values) row.push_back(format_number(bits));
    row.push_back(format_number(levels[m].stall_cycles));
    row.push_back(levels[m].leakage_pj > 0 ? format_number(levels[m].leakage_pj) : "");
    table.add_row(std::move(row));
  }
  const double warm_up = layer.cost.timing.warm_up_cycles;
  return table.render(2) +
         (warm_up > 0
              ? fmt::format("  pipelined arrays take {} cycles of these stalls to warm up\n",
                            format_number(warm_up))
              : "");
}

std::string interconnect_section(const LayerResult& layer) {
  const auto all = count_deliveries(layer.problem, layer.nest, layer.cost.traffic);
  if (all.empty()) return "";
  Table table({"operand", "over"}, {"deliveries", "× pJ", "= energy pJ"});
  for (const Deliveries& each : all) {
    table.add_row(
        {layer.problem.layer.operands[each.operand].name,
         (each.folded ? "the fold of " : "the grid of ") + layer.problem.arrays[each.array].name,
         format_number(each.elements), format_number(each.pj),
         format_fixed(each.elements * each.pj, 2)});
  }
  return "\nInterconnect\n" + table.render(2);
}

}  // namespace

std::string explain_figures(const LayerResult& layer) {
  return fmt::format(
      "{}\nTiles, in elements\n{}\nBandwidth needed, in bits a cycle for each instance\n{}"
      "\nMerit\n  ideal cycles {}; units with work {}; EDP {:.4g} pJ × cycles; WART {:.4g}\n",
      interconnect_section(layer), tile_table(layer), level_table(layer),
      format_number(ideal_cycles(layer.problem)),
      format_percent(spatial_utilization(layer.problem, layer.cost.traffic)), edp_of(layer.cost),
      wart_of(layer.problem, layer.cost));
}

}  // namespace tilewright
