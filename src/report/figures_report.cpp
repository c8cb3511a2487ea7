#include <fmt/format.h>

#include <cmath>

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

void add_level_figures(const LayerResult& layer, Json& levels) {
  const std::vector<LevelFigures> figures = level_figures(layer.problem, layer.nest, layer.cost);
  for (std::size_t m = 0; m < figures.size(); ++m) {
    levels[m]["stall_cycles"] = figures[m].stall_cycles;
    levels[m]["leakage_pj"] = figures[m].leakage_pj;
    Json& needed = levels[m]["needed_bandwidth"] = json_object(kDirections.size());
    for (const Direction direction : kDirections) {
      needed[name_of(direction)] = figures[m].needed_bandwidth[direction];
    }
  }
  const auto tiles = tile_figures(layer.problem, layer.nest, layer.cost.traffic);
  std::vector<std::size_t> next(figures.size());  // A memory's tiles are in the operands' order.
  for (std::size_t o = 0; o < tiles.size(); ++o) {
    for (std::size_t i = 0; i < tiles[o].size(); ++i) {
      const int m = layer.nest.marks[o][i].memory;
      Json& tile = levels[m]["tiles"][next[m]++];
      tile["block"] = tiles[o][i].block;
      tile["accesses_per_element"] = tiles[o][i].accesses_per_element;
    }
  }
}

}  // namespace

void add_figures(const LayerResult& layer, Json& json) {
  const Problem& problem = layer.problem;
  add_level_figures(layer, json["levels"]);
  const double wart = wart_of(problem, layer.cost);
  json["edp"] = edp_of(layer.cost);
  json["spatial_utilization"] = spatial_utilization(problem, layer.cost.traffic);
  json["wart"] = std::isfinite(wart) ? Json(wart) : Json();
  json["ideal_cycles"] = ideal_cycles(problem);
  json["warm_up_cycles"] = layer.cost.timing.warm_up_cycles;
  for (int o = 0; o < std::ssize(problem.layer.operands); ++o) {
    Json& tensor = json["tensors"].emplace_back();
    tensor["operand"] = problem.layer.operands[o].name;
    tensor["role"] = name_of(problem.layer.operands[o].role);
    tensor["elements"] = tensor_elements(problem, o);
  }
  Json& deliveries = json["deliveries"] = Json::array();
  for (const Deliveries& each : count_deliveries(problem, layer.nest, layer.cost.traffic)) {
    Json& entry = deliveries.emplace_back();
    entry["operand"] = problem.layer.operands[each.operand].name;
    entry["array"] = problem.arrays[each.array].name;
    entry["folded"] = each.folded;
    entry["elements"] = each.elements;
    entry["pj"] = each.pj;
  }
}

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
