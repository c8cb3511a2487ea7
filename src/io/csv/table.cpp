#include "io/csv/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace tilewright::csv {
namespace {

// "KiB" of "(KiB)" or "in KiB". Empty for what stands in a cell in place of a unit.
std::string unit_in(std::string cell) {
  std::erase_if(cell, [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
  if (cell.starts_with("in ")) cell.erase(0, 3);
  const bool none = cell.find_first_not_of("-:") == std::string::npos ||
                    is_unit_among(cell, {"\u2013", "\u2014", "n/a", "none", "unit"});
  return none ? "" : cell;
}

}  // namespace

Table::Table(const HeaderPlace& header, std::string file, Takes takes)
    : records_(header.from, header.separator),
      lines_before_(header.lines_before),
      file_(std::move(file)),
      takes_(std::move(takes)) {}

void Table::read(const std::function<void()>& read_header, const std::function<void()>& read_row) {
  try {
    read_titles();
    read_header();
    while (records_.next()) {
      if (records_.unclosed()) {
        throw BadInput({}, "a quote is never closed", "close it, or double it within quoted text");
      }
      if (!is_blank(fields())) is_units() ? read_units() : read_row();
    }
  } catch (const BadInput& error) {
    throw BadInput(here(), error.cause(), error.remedy());
  }
}

std::string_view Table::cell(std::size_t column) const {
  return column < fields().size() ? fields()[column] : std::string_view{};
}

void Table::read_titles() {
  records_.next();
  titles_ = fields();
  width_ = titles_.size();
  while (!titles_.empty() && titles_.back().empty()) titles_.pop_back();
  units_.resize(titles_.size());
  for (std::size_t column = 0; column < titles_.size(); ++column) {
    const std::optional<Title> title = read_title(titles_[column], takes_);
    // Beside "size", a "size (KiB)" is the same again, for people.
    if (!title || std::ranges::count(fields(), title->name) > 0) continue;
    titles_[column] = title->name;
    units_[column] = title->unit;
  }
}

// Such a row comes before the data and has no digit, like "bytes" under "size".
bool Table::is_units() const { return !has_data_ && std::ranges::none_of(fields(), has_digit); }

// A comment is passed over, unless all that follows its first field are units.
void Table::read_units() {
  std::vector<std::string> units = units_;
  const bool comment = cell(0).starts_with('#');
  for (std::size_t column = 0; column < titles_.size(); ++column) {
    const std::string& name = titles_[column];
    const std::string unit =
        comment && column == 0 ? "" : unit_in(text_of(std::string{cell(column)}));
    if (unit.empty() || !takes_(name, "")) continue;
    if (!takes_(name, unit)) {
      if (comment) return;
      throw BadInput({}, fmt::format("'{:.40}' is no unit that '{}' can have", unit, name),
                     "a row without digits under the header gives units; correct it, or remove it");
    }
    if (!units_[column].empty() && units_[column] != unit) {
      throw BadInput({}, fmt::format("'{}' is in both {} and {:.40}", name, units_[column], unit),
                     "give its unit once");
    }
    units[column] = unit;
  }
  units_ = std::move(units);
}

void Table::require_shape() {
  if (!has_data_) width_ = std::max(width_, fields().size());
  has_data_ = true;
  const auto beyond = fields().begin() + std::min(std::ssize(titles_), std::ssize(fields()));
  if (fields().size() <= width_ &&
      std::all_of(beyond, fields().end(), std::mem_fn(&std::string::empty))) {
    return;
  }
  throw BadInput({},
                 fmt::format("the row has {} fields, but the header names {}", fields().size(),
                             titles_.size()),
                 "quote a cell that holds the separator, and write numbers without separators");
}

bool is_unit_among(std::string_view unit, std::initializer_list<std::string_view> words) {
  std::string lower{unit};
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::any_of(words, [&](std::string_view word) {
    return lower == word || lower == std::string{word} + 's';
  });
}

bool is_label(std::string_view unit) {
  return is_unit_among(unit, {"text", "string", "str", "name", "id", "label", "path"});
}

}  // namespace tilewright::csv
