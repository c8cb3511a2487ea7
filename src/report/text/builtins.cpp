#include "io/builtin/builtin.h"
#include "report/json/json.h"
#include "report/reports.h"
#include "report/text/table.h"

namespace tilewright {
namespace {

std::string table_of(const char* title, const std::vector<Builtin>& builtins) {
  Table table({title, "description"}, {});
  for (const Builtin& builtin : builtins) {
    table.add_row({std::string(builtin.name), builtin.description()});
  }
  return table.render();
}

Json list_of(const std::vector<Builtin>& builtins) {
  Json list = Json::array();
  for (const Builtin& builtin : builtins) {
    list.push_back({{"name", builtin.name}, {"description", builtin.description()}});
  }
  return list;
}

}  // namespace

std::string builtins_text() {
  return table_of("chip", builtin_chips()) + '\n' + table_of("network", builtin_networks());
}

std::string builtins_json() {
  Json document = json_document();
  document["chips"] = list_of(builtin_chips());
  document["networks"] = list_of(builtin_networks());
  return json_text(document);
}

}  // namespace tilewright
