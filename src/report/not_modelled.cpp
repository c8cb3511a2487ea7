#include <fmt/format.h>

#include <map>

#include "report/csv/sheet.h"
#include "report/json/json.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"

namespace tilewright {

std::string not_modelled_text(const std::vector<NotModelled>& operators) {
  if (operators.empty()) return "";
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> names_by_kind;
  for (const NotModelled& op : operators) names_by_kind[{op.op, op.reason}].push_back(op.name);
  Table table({"op"}, {"count"}, {"first", "reason"});
  for (const auto& [kind, names] : names_by_kind) {
    table.add_row({kind.first, format_count(std::ssize(names)), names.front(), kind.second});
  }
  return fmt::format("\nNot modelled, and left out of the totals: {}\n{}",
                     count_of(std::ssize(operators), "operator"), table.render(2));
}

Json not_modelled_json(const std::vector<NotModelled>& operators) {
  Json list = Json::array();
  for (const NotModelled& op : operators) {
    list.push_back(
        {{"name", op.name}, {"op", op.op}, {"reason", op.reason}, {"essential", op.essential}});
  }
  return list;
}

std::string not_modelled_csv(const std::vector<NotModelled>& operators, std::size_t columns) {
  std::string text;
  for (const NotModelled& op : operators) {
    std::vector<Cell> row{op.name, op.op};
    row.resize(columns - 1);
    row.emplace_back(op.reason.empty() ? "not modelled" : "not modelled: " + op.reason);
    text += csv_row(row);
  }
  return text;
}

}  // namespace tilewright
