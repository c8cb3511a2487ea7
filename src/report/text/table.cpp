#include "report/text/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/text/text.h"

namespace tilewright {
namespace {

// One longer cell shifts its own row, in place of padding every other.
constexpr std::size_t kWidestColumn = 96;

// In columns of a terminal, as fmt measures it for padding.
std::size_t width_of(const std::string& text) {
  return 2 * text.size() - (fmt::formatted_size("{:<{}}", text, 2 * text.size()) - text.size());
}

std::string render_row(const std::vector<std::string>& cells, const std::vector<Column>& columns,
                       const std::vector<std::size_t>& widths, int indent) {
  std::string line(indent, ' ');
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (widths[c] == 0) continue;
    if (cells.empty()) {
      line += std::string(widths[c], '-') + "  ";
    } else if (columns[c].align == Align::left) {
      line += fmt::format("{:<{}}  ", cells[c], widths[c]);
    } else {
      line += fmt::format("{:>{}}  ", cells[c], widths[c]);
    }
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

Table::Table(const Titles& names, const Titles& figures, const Titles& notes) {
  for (const std::string& title : names) columns_.push_back({title});
  for (const std::string& title : figures) columns_.push_back({title, Align::right});
  for (const std::string& title : notes) columns_.push_back({title});
}

void Table::add_row(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  cells.resize(columns_.size());
  rows_.push_back(std::move(cells));
}

void Table::add_rule() { rows_.emplace_back(); }

std::string Table::render(int indent) const {
  std::vector<std::size_t> widths(columns_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (std::size_t c = 0; c < row.size(); ++c) {
      widths[c] = std::max(widths[c], std::min(width_of(row[c]), kWidestColumn));
    }
  }
  std::vector<std::string> titles;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    titles.push_back(printable(columns_[c].title));
    if (widths[c] > 0) widths[c] = std::max(widths[c], width_of(titles[c]));
  }
  std::string text = rows_.empty() ? "" : render_row(titles, columns_, widths, indent);
  for (const std::vector<std::string>& row : rows_)
    text += render_row(row, columns_, widths, indent);
  return text;
}

}  // namespace tilewright
