#include <fmt/format.h>

#include "report/csv/sheet.h"
#include "report/json/layer.h"
#include "report/reports.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"

namespace tilewright {
namespace {

// How many times worse than the first.
double ratio_of(const LayerDataflows& layer, const MappedLayer& own) {
  const double best = layer.ranked.front().best->value;
  return own.value == best ? 1 : own.value / best;
}

// "k 16, c 2", outermost first; without a mapping, "k, c".
std::string axis_text(const Problem& problem, const Dataflow& dataflow, int array) {
  std::vector<std::string> parts;
  if (dataflow.best) {
    for (const NestLoop& loop : dataflow.best->nest.loops) {
      if (loop.array != array) continue;
      parts.push_back(
          fmt::format("{} {}", problem.layer.dimensions[loop.dimension].name, loop.factor));
    }
  } else {
    for (const int d : dataflow.dimensions[array])
      parts.push_back(problem.layer.dimensions[d].name);
  }
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

std::string ranking_text(const DataflowStudy& study, const LayerDataflows& layer) {
  const Problem& problem = layer.problem;
  std::vector<Column> columns{{"rank", Align::right}};
  for (const Array& array : problem.arrays) columns.push_back({array.name});
  for (const char* title : {"energy", "cycles", "utilisation", "against best"}) {
    columns.push_back({title, Align::right});
  }
  columns.push_back({"search"});
  Table table(std::move(columns));
  Count rank = 0;
  for (const Dataflow& dataflow : layer.ranked) {
    if (!dataflow.best) break;
    const LayerCost& cost = dataflow.best->cost;
    std::vector<std::string> row{format_count(++rank)};
    for (int a = 0; a < std::ssize(problem.arrays); ++a)
      row.push_back(axis_text(problem, dataflow, a));
    row.insert(row.end(), {format_energy(cost.energy.total_pj), format_number(cost.timing.cycles),
                           format_percent(cost.utilization),
                           format_fixed(ratio_of(layer, *dataflow.best), 3) + "x",
                           verdict(search_of(*dataflow.best, study.objective))});
    table.add_row(std::move(row));
  }
  const Count none = std::ssize(layer.ranked) - rank;
  return fmt::format("{}{}", table.render(2),
                     none == 0
                         ? ""
                         : fmt::format("  No mapping was found for {}; --json gives the reasons\n",
                                       count_of(none, "other dataflow")));
}

void add_axes(const Problem& problem, const Dataflow& dataflow, JsonWriter& json) {
  json.key("axes").object([&] {
    for (std::size_t a = 0; a < problem.arrays.size(); ++a) {
      json.key(problem.arrays[a].name).list([&] {
        for (const int d : dataflow.dimensions[a]) json.value(problem.layer.dimensions[d].name);
      });
    }
  });
}

// The dataflows of a layer that have a mapping.
std::vector<MappedFields> ranked_fields(const DataflowStudy& study, const LayerDataflows& layer) {
  constexpr int kDepth = 5;  // In the document, its list, the layer, its list and the dataflow.
  std::vector<MappedFields> ranked;
  for (const Dataflow& dataflow : layer.ranked) {
    if (!dataflow.best) break;
    const MappedLayer& best = *dataflow.best;
    JsonWriter json = JsonWriter::for_fields(kDepth);
    add_axes(layer.problem, dataflow, json);
    json.field("energy_pj", best.cost.energy.total_pj);
    json.field("cycles", best.cost.timing.cycles);
    json.field("utilization", best.cost.utilization);
    add_search(search_of(best, study.objective), json);
    ranked.emplace_back(std::move(json), layer.problem, best.nest);
  }
  return ranked;
}

}  // namespace

std::string to_text(const DataflowStudy& study) {
  std::string text = printable(fmt::format("Dataflows of {} on {}, for {}", study.network,
                                           study.chip, goal_of(study.objective))) +
                     "\n";
  const std::vector<std::string> rankings = derive_each(
      study.distinct, [&](const LayerDataflows& layer) { return ranking_text(study, layer); });
  for (const NamedLayer& layer : study.layers) {
    text += fmt::format("\n{}\n{}", printable(layer.name), rankings[layer.distinct]);
  }
  return text;
}

void write_json(const DataflowStudy& study, const ByteSink& write) {
  const auto shared = derive_each(
      study.distinct, [&](const LayerDataflows& layer) { return ranked_fields(study, layer); });
  JsonWriter json;
  json.document([&] {
    json.key("layers").objects(study.layers, [&](const NamedLayer& layer) {
      const LayerDataflows& own = study.distinct[layer.distinct];
      const std::vector<MappedFields>& ranked = shared[layer.distinct];
      json.drain_if_full(write);
      json.field("name", layer.name);
      json.key("dataflows").objects(ranked, [&](const MappedFields& fields) {
        fields.add(layer.name, json);
      });
      json.key("without_mapping")
          .objects(std::span(own.ranked).subspan(ranked.size()), [&](const Dataflow& dataflow) {
            add_axes(own.problem, dataflow, json);
            json.field("reason", dataflow.why_none);
          });
    });
  });
  json.drain(write);
}

std::string to_json(const DataflowStudy& study) {
  return gathered([&](const ByteSink& write) { write_json(study, write); });
}

std::string to_csv(const DataflowStudy& study) {
  std::string text = csv_row({"layer", "rank", "dataflow", "energy_pj", "cycles", "utilization",
                              "against_best", "proven", "reason"});
  for (const NamedLayer& named : study.layers) {
    const LayerDataflows& layer = study.distinct[named.distinct];
    const Problem& problem = layer.problem;
    Count rank = 0;
    for (const Dataflow& dataflow : layer.ranked) {
      std::vector<std::string> axes(problem.arrays.size());
      for (int a = 0; a < std::ssize(axes); ++a) {
        axes[a] = problem.arrays[a].name + ": " + axis_text(problem, dataflow, a);
      }
      const std::string label = fmt::to_string(fmt::join(axes, "; "));
      const std::optional<MappedLayer>& best = dataflow.best;
      text += best ? csv_row({named.name, ++rank, label, best->cost.energy.total_pj,
                              best->cost.timing.cycles, best->cost.utilization,
                              ratio_of(layer, *best), best->proven ? "true" : "false", ""})
                   : csv_row({named.name, "", label, "", "", "", "", "", dataflow.why_none});
    }
  }
  return text;
}

}  // namespace tilewright
