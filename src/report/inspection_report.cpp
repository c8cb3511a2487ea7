#include <fmt/format.h>

#include "core/workload/einsum.h"
#include "report/csv/sheet.h"
#include "report/json/json.h"
#include "report/reports.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"

namespace tilewright {
namespace {

std::string format_widths(const Layer& layer) {
  std::vector<std::string> widths;
  for (const Operand& operand : layer.operands) {
    widths.push_back(
        fmt::format("{}={}{}", operand.name, operand.floating ? "f" : "", operand.bits));
  }
  return fmt::to_string(fmt::join(widths, " "));
}

Json layer_json(const Layer& layer) {
  Json sizes = Json::object();
  Json sequential = Json::array();
  for (const Dimension& dimension : layer.dimensions) {
    sizes[dimension.name] = dimension.size;
    if (dimension.sequential) sequential.push_back(dimension.name);
  }
  Json bits = Json::object();
  for (const Operand& operand : layer.operands) bits[operand.name] = operand.bits;
  return {{"name", layer.name},
          {"op", layer.op},
          {"macs", layer.macs()},
          {"kind", name_of(layer.kind)},
          {"einsum", format_einsum(layer)},
          {"sizes", std::move(sizes)},
          {"sequential", std::move(sequential)},
          {"bits", std::move(bits)}};
}

}  // namespace

std::string format_sizes(const Layer& layer) {
  std::vector<std::string> sizes;
  for (const Dimension& dimension : layer.dimensions) {
    sizes.push_back(fmt::format("{}={}", dimension.name, dimension.size));
  }
  return fmt::to_string(fmt::join(sizes, " "));
}

std::string to_text(const Inspection& inspection) {
  Table table({"layer", "op"}, {"MACs"}, {"sizes", "bits"});
  for (const Layer& layer : inspection.layers) {
    table.add_row({layer.name, layer.op, format_count(layer.macs()), format_sizes(layer),
                   format_widths(layer)});
  }
  table.add_rule();
  table.add_row({"total", "", format_count(inspection.macs)});
  return fmt::format("{}: {}\n\n{}{}", printable(inspection.network),
                     count_of(std::ssize(inspection.layers), "layer"), table.render(),
                     not_modelled_text(inspection.not_modelled));
}

std::string to_json(const Inspection& inspection) {
  Json layers = Json::array();
  for (const Layer& layer : inspection.layers) layers.push_back(layer_json(layer));
  Json document = json_document();
  document["network"] = inspection.network;
  document["total"] = {{"layers", inspection.layers.size()}, {"macs", inspection.macs}};
  document["layers"] = std::move(layers);
  document["not_modelled"] = not_modelled_json(inspection.not_modelled);
  return json_text(document);
}

std::string to_csv(const Inspection& inspection) {
  const std::vector<Cell> header{"name", "op", "kind", "macs", "einsum", "sizes", "bits", "note"};
  std::string text = csv_row(header);
  for (const Layer& layer : inspection.layers) {
    text += csv_row({layer.name, layer.op, std::string(name_of(layer.kind)), layer.macs(),
                     format_einsum(layer), format_sizes(layer), format_widths(layer), ""});
  }
  return text + not_modelled_csv(inspection.not_modelled, header.size());
}

}  // namespace tilewright
