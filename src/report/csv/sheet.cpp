#include "report/csv/sheet.h"

#include <fmt/format.h>

#include "io/csv/records.h"
#include "report/text/text.h"

namespace tilewright {
namespace {

std::string csv_field(const Cell& cell) {
  if (const auto* count = std::get_if<Count>(&cell)) return fmt::to_string(*count);
  if (const auto* amount = std::get_if<double>(&cell)) return fmt::to_string(*amount);
  return csv::text_field(printable(std::get<std::string>(cell)));
}

}  // namespace

std::string csv_row(const std::vector<Cell>& cells) {
  std::vector<std::string> fields;
  fields.reserve(cells.size());
  for (const Cell& cell : cells) fields.push_back(csv_field(cell));
  return fmt::format("{}\n", fmt::join(fields, ","));
}

std::string csv_rows(const std::vector<NamedLayer>& layers, const std::vector<std::string>& rests) {
  std::string text;
  for (const NamedLayer& layer : layers) {
    text.append(csv_field(layer.name)).append(",").append(rests[layer.distinct]);
  }
  return text;
}

}  // namespace tilewright
