#include "io/costs/costs.h"

#include <fmt/format.h>

#include <filesystem>
#include <memory>

#include "core/base/units.h"
#include "core/chip/field_table.h"
#include "io/text/file.h"

namespace tilewright {
namespace {

constexpr std::size_t kMaxTableBytes = std::size_t{4} << 20;

// A misspelt "sram" would otherwise leave the built-in one in force.
void note_unused(const CostTable& table, const Architecture& chip, Notices& notices) {
  std::vector<std::string> unused = table.names();
  std::erase_if(unused,
                [](const std::string& name) { return builtin_costs().components.contains(name); });
  const auto use = [&](const auto& level) { std::erase(unused, level.component); };
  for_each_level<Memory, Compute>(chip, use);
  if (unused.empty()) return;
  notices.push_back(located(
      {table.path}, fmt::format("no level names the component '{}'", fmt::join(unused, "', '"))));
}

}  // namespace

std::string path_beside(const Yaml& value) { return path_beside(value.where().file, value.text()); }

void read_component(const Yaml& level, std::string& component) {
  if (const auto name = level.find("component")) component = component_name(name->text());
  const auto refuse_prices = [&](const auto& table) {
    for (const auto& field : table) {
      if (component.empty() || !is_price(field.unit) || !level.has(field.key)) continue;
      level.at(field.key).fail(
          fmt::format("'{}' is given, but the component '{}' sets it", field.key, component),
          "remove one of them, or give your own table in 'costs'");
    }
  };
  level.has("compute") ? refuse_prices(fields_of<Compute>()) : refuse_prices(fields_of<Memory>());
}

void apply_cost_keys(const Yaml& map, Architecture& chip, Notices& notices) {
  if (const auto node = map.find("process_nm")) {
    chip.process_nm = parse_process_nm(*node);
  }
  if (const auto file = map.find("costs")) {
    const std::string path = path_beside(*file);
    CostTable table = read_costs(read_file(path, kMaxTableBytes), path, notices);
    table.path = std::filesystem::absolute(path).lexically_normal();
    note_unused(table, chip, notices);
    chip.costs = std::make_shared<const CostTable>(std::move(table));
  }
  if (!names_components(chip)) return;
  price_components(chip, costs_of(chip), notices);
  if (chip.process_nm == 0) {
    notices.push_back(located(
        chip.where, fmt::format("there is no 'process_nm', so components are priced at {} nm",
                                kDefaultProcessNm)));
  }
  if (chip.clock_mhz == 0) {
    notices.push_back(located(chip.where, "there is no 'clock_mhz', so components do not leak"));
  }
}

double parse_process_nm(const Yaml& value) {
  constexpr double kLargest = 1000;
  const std::optional<double> nm = parse_number(without_nm(value.text()));
  if (!nm || *nm < 1 || *nm > kLargest) {
    value.fail(fmt::format("'{}' is no process node", value.text()),
               "give nanometres from 1 to 1000, such as 22");
  }
  return *nm;
}

std::string_view without_nm(std::string_view text) {
  if (text.size() > 2 && same_word(text.substr(text.size() - 2), "nm")) text.remove_suffix(2);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace tilewright
