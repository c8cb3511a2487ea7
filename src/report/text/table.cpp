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

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

Table::Table(const Titles& names, const Titles& figures, const Titles& notes) {
  for (const std::string& title : names) columns_.push_back({title});
  for (const std::string& title : figures) columns_.push_back({title, Align::right});
  for (const std::string& title : notes) columns_.push_back({title});
}

Table::Cell Table::cell_of(std::string text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    const std::size_t width = text.size();
    return {std::move(text), width};
  }
  text = printable(text);
  return {text, width_of(text)};
}

void Table::add_rest(std::span<std::string> cells) {
  std::vector<Cell>& rest = rests_.emplace_back(columns_.size() - 1);
  for (std::size_t c = 0; c < std::min(rest.size(), cells.size()); ++c) {
    rest[c] = cell_of(std::move(cells[c]));
  }
}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  rows_.push_back({cell_of(std::move(cells.front())), rests_.size()});
  add_rest(std::span(cells).subspan(1));
}

void Table::add_rows(const std::vector<NamedLayer>& layers,
                     std::vector<std::vector<std::string>> rests) {
  for (const NamedLayer& layer : layers) {
    rows_.push_back({cell_of(layer.name), rests_.size() + layer.distinct});
  }
  for (std::vector<std::string>& rest : rests) add_rest(rest);
}

void Table::add_rule() { rows_.emplace_back(); }

void Table::append(const Cell& cell, std::size_t column, std::size_t width,
                   std::string& line) const {
  if (width == 0) return;
  const std::size_t padding = width - std::min(width, cell.width);
  const std::size_t before = columns_[column].align == Align::left ? 0 : padding;
  line.append(before, ' ').append(cell.text).append(padding - before + 2, ' ');
}

std::string Table::render(int indent) const {
  if (rows_.empty()) return "";
  std::vector<std::size_t> widths(columns_.size());
  const auto widen = [&](std::size_t column, const Cell& cell) {
    widths[column] = std::max(widths[column], std::min(cell.width, kWidestColumn));
  };
  for (const Row& row : rows_) widen(0, row.first);
  for (const std::vector<Cell>& rest : rests_) {
    for (std::size_t c = 0; c < rest.size(); ++c) widen(c + 1, rest[c]);
  }
  std::string titles;
  std::string rule;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const Cell title = cell_of(columns_[c].title);
    if (widths[c] > 0) widths[c] = std::max(widths[c], title.width);
    append(title, c, widths[c], titles);
    append({std::string(widths[c], '-'), widths[c]}, c, widths[c], rule);
  }
  const std::vector<std::string> rests = derive_each(rests_, [&](const std::vector<Cell>& rest) {
    std::string line;
    for (std::size_t c = 0; c < rest.size(); ++c) append(rest[c], c + 1, widths[c + 1], line);
    return line;
  });
  std::string text(indent, ' ');
  const auto end_line = [&](const std::string& rest) {
    text += rest;
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  };
  end_line(titles);
  for (const Row& row : rows_) {
    text.append(indent, ' ');
    if (row.rest) append(row.first, 0, widths[0], text);
    end_line(row.rest ? rests[*row.rest] : rule);
  }
  return text;
}

}  // namespace tilewright
