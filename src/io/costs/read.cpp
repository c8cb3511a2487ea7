#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/base/units.h"
#include "io/costs/costs.h"
#include "io/csv/table.h"

namespace tilewright {
namespace {

constexpr Count kMaxRows = 100'000;

enum Column : std::uint8_t { kComponent, kNode, kSize, kWidth, kRead, kWrite, kLeakage, kArea };
const std::vector<std::string> kColumns{"component", "process_nm", "size",       "width",
                                        "read_pj",   "write_pj",   "leakage_mw", "area_mm2"};
constexpr const char* kHeaderRemedy =
    "start with: component,process_nm,size,width,read_pj,write_pj,leakage_mw,area_mm2";

// The name without its unit: "read" of "read_pj".
std::string stem_of(const std::string& column) { return column.substr(0, column.find('_')); }

std::size_t column_named(const std::string& name) {
  const auto is_it = [&](const std::string& column) {
    return same_word(column, name) || same_word(stem_of(column), name);
  };
  return std::ranges::find_if(kColumns, is_it) - kColumns.begin();
}

// As in a chip's file, a bare width is in bits and a bare size is refused.
double parse_bits(const std::string& text, Column column) {
  const Size size = parse_size(text, {}, column == kWidth ? 1 : 0);
  if (size.in_elements || size.amount < 1 || size.amount == kUnlimited) {
    throw BadInput({}, fmt::format("{} '{:.40}' is no number of bits", kColumns[column], text),
                   "follow the form '64 KiB' or '32 bits'");
  }
  return static_cast<double>(size.amount);
}

// In the unit that the column's own name has. A price per bit is that of `width` of them.
double parse_figure(const std::string& text, Column column, double width) {
  if (column == kSize || column == kWidth) return parse_bits(text, column);
  if (column == kLeakage) return parse_milliwatts(text, {});
  if (column == kArea) return parse_area(text, {});
  if (column != kNode) {
    const AccessPrice price = parse_access_price(text, {});
    return price.per_bit ? price.pj * width : price.pj;
  }
  if (const std::optional<double> nm = parse_number(without_nm(text))) return *nm;
  throw BadInput({}, fmt::format("'{:.40}' is no process node", text), "give it in nanometres");
}

bool takes(const std::string& name, const std::string& unit) {
  const auto column = static_cast<Column>(column_named(name));
  if (column == kColumns.size() || unit.empty()) return column < kColumns.size();
  if (column == kComponent) return csv::is_label(unit);
  return csv::is_unit_for(unit, [&](const std::string& one) { parse_figure(one, column, 1); });
}

// Whether each `mark` in the whole part could stand between thousands.
bool groups_thousands(std::string_view text, char mark) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::size_t end = grouped_length(text, {&mark, 1});
  return end > 0 && (end == text.size() || text[end] == (mark == ',' ? '.' : ','));
}

struct Line {
  int number = 0;
  std::array<std::string, kArea + 1> cells;
};

class CostReader {
 public:
  CostReader(std::string file, Notices& notices) : file_(std::move(file)), notices_(notices) {}

  std::map<std::string, CostTable::Rows> read(std::string_view text) {
    const auto header = csv::find_header(text, takes);
    if (!header)
      throw BadInput({file_}, "it has no header of a cost table in UTF-8", kHeaderRemedy);
    csv::check_rows(*header, file_, kMaxRows, "keep the components that the chip names");
    separator_ = header->separator;
    csv::Table rows(*header, file_, takes);
    rows.read([&] { read_header(rows); }, [&] { split(rows); });
    if (lines_.empty()) throw BadInput({file_}, "the table has no rows", "add one for a component");
    take_units(rows);
    find_decimal_mark();
    for (const Line& line : lines_) {
      try {
        add(line);
      } catch (const BadInput& error) {
        throw BadInput({file_, line.number}, error.cause(), error.remedy());
      }
    }
    return std::move(components_);
  }

 private:
  void read_header(const csv::Table& rows) {
    for (const std::string& name : rows.titles()) {
      const std::size_t column = column_named(name);
      if (column < kColumns.size() && std::ranges::count(columns_, column) > 0) {
        throw BadInput({}, fmt::format("there are two columns '{}'", name), "remove one");
      }
      if (column == kColumns.size() && !name.empty()) {
        notices_.push_back(located(
            rows.here(), fmt::format("column '{}' is ignored; {}", name, suggest(name, kColumns))));
      }
      columns_.push_back(column);
    }
    for (const Column needed : {kComponent, kWidth, kRead}) {
      if (std::ranges::count(columns_, needed) > 0) continue;
      throw BadInput({}, fmt::format("the header has no '{}'", kColumns[needed]), kHeaderRemedy);
    }
  }

  void split(csv::Table& rows) {
    if (rows.cell(0).starts_with('#')) return;
    rows.require_shape();
    Line& line = lines_.emplace_back(Line{rows.here().line});
    for (std::size_t i = 0; i < std::min(columns_.size(), rows.fields().size()); ++i) {
      if (columns_[i] < kColumns.size()) line.cells[columns_[i]] = rows.cell(i);
    }
  }

  void take_units(const csv::Table& rows) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::size_t column = columns_[i];
      if (column == kColumns.size()) continue;
      if (same_word(rows.titles()[i], kColumns[column])) units_[column] = "";
      if (!rows.unit(i).empty()) units_[column] = ' ' + rows.unit(i);
    }
  }

  // From the first price that has only one reading.
  void find_decimal_mark() {
    for (const Line& line : lines_) {
      for (const Column column : {kRead, kWrite, kLeakage, kArea}) {
        const std::string_view cell = number_in(line.cells[column]);
        const std::size_t last = cell.find_last_of(".,");
        if (last == std::string::npos || groups_thousands(cell, cell[last])) continue;
        decimal_ = cell[last];
        return;
      }
    }
    if (separator_ == ',') decimal_ = '.';
  }

  // With a decimal point, and without marks between thousands.
  std::string plain(std::string number, Column column) const {
    if (number.find_first_of(".,") == std::string::npos) return number;
    const char other = decimal_ == ',' ? '.' : ',';
    if (decimal_ == 0 ||
        (number.find(other) != std::string::npos && !groups_thousands(number, other))) {
      throw BadInput({}, fmt::format("{} '{:.40}' is ambiguous", kColumns[column], number),
                     "use one decimal mark throughout, and none between thousands");
    }
    std::erase(number, other);
    std::ranges::replace(number, ',', '.');
    return number;
  }

  // A cell's own unit prevails over its column's.
  double figure(const Line& line, Column column, double width = 0) const {
    const std::string& cell = line.cells[column];
    if (cell.empty() && column != kRead && column != kWidth) return 0;
    if (cell.empty()) throw BadInput({}, fmt::format("{} is empty", kColumns[column]), "fill it");
    std::string text = plain(std::string{number_in(cell)}, column);
    const std::string_view own = std::string_view{cell}.substr(number_in(cell).size());
    if (own.empty() && !units_[column]) {
      throw BadInput({}, fmt::format("{} '{:.40}' has no unit", stem_of(kColumns[column]), cell),
                     fmt::format("give one, or call the column '{}'", kColumns[column]));
    }
    text += own.empty() ? units_[column].value_or("") : own;
    const double value = parse_figure(text, column, width);
    if (value >= 0) return value;
    throw BadInput({}, fmt::format("{} '{:.40}' is negative", kColumns[column], cell),
                   "give 0 or more");
  }

  void add(const Line& line) {
    const std::string name = component_name(csv::text_of(line.cells[kComponent]));
    if (name.empty()) throw BadInput({}, "the row names no component", "give one, such as 'sram'");
    const Geometry at{figure(line, kNode), figure(line, kWidth), figure(line, kSize)};
    const Price price{figure(line, kRead, at.width),
                      figure(line, line.cells[kWrite].empty() ? kRead : kWrite, at.width),
                      figure(line, kLeakage), figure(line, kArea)};
    CostTable::Rows& rows = components_[name];
    const Geometry& first = rows.empty() ? at : rows.begin()->first;
    if ((first.process_nm == 0) != (at.process_nm == 0) || (first.size == 0) != (at.size == 0)) {
      throw BadInput({}, fmt::format("only some rows of '{}' have a size or a process node", name),
                     "fill that column in all of them, or in none");
    }
    if (!rows.emplace(at, price).second) {
      throw BadInput({},
                     fmt::format("an earlier row of '{}' has the same node, size and width", name),
                     "remove one of them");
    }
  }

  std::string file_;
  Notices& notices_;
  char separator_ = ',';
  char decimal_ = 0;                  // 0 while either mark could be it.
  std::vector<std::size_t> columns_;  // Of each field.
  // What follows a bare number. Null where the title, such as "area", leaves that open.
  std::array<std::optional<std::string>, kArea + 1> units_;
  std::vector<Line> lines_;
  std::map<std::string, CostTable::Rows> components_;
};

}  // namespace

const CostTable& builtin_costs() {
  static const CostTable table = [] {
    Notices none;
    return CostTable{.components = CostReader("the built-in cost table", none)
                                       .read(
#include "builtin_costs.inc"
                                           )};
  }();
  return table;
}

CostTable read_costs(std::string_view text, const std::string& file, Notices& notices) {
  CostTable table{file, CostReader(file, notices).read(text)};
  table.components.insert(builtin_costs().components.begin(), builtin_costs().components.end());
  return table;
}

}  // namespace tilewright
