#pragma once

#include <functional>

#include "io/csv/records.h"

namespace tilewright::csv {

// A header and the rows below it, one at a time.
class Table {
 public:
  Table(const HeaderPlace& header, std::string file, Takes takes);

  // Calls `read_header`, and then `read_row` on each row that is not blank or of units. A BadInput
  // from either gets the place of its line.
  void read(const std::function<void()>& read_header, const std::function<void()>& read_row);

  // Up to the last with a name, and without the units of those that name a column.
  const std::vector<std::string>& titles() const { return titles_; }
  // From the column's title or the row of units. Empty where neither gives one.
  const std::string& unit(std::size_t column) const { return units_[column]; }
  const std::vector<std::string>& fields() const { return records_.fields(); }
  std::string_view cell(std::size_t column) const;  // Empty where the row has none.
  char separator() const { return records_.separator(); }
  SourceLocation here() const { return {file_, lines_before_ + records_.line()}; }

  // Refuses a row that is wider than the header, as a separator within a cell makes it.
  void require_shape();

 private:
  void read_titles();
  bool is_units() const;
  void read_units();

  Records records_;
  int lines_before_;
  std::string file_;
  Takes takes_;
  std::vector<std::string> titles_;
  std::vector<std::string> units_;
  std::size_t width_ = 0;  // The most fields that a row may have, empty ones included.
  bool has_data_ = false;
};

// Whether the unit is one of these words, or its plural, in any letter case.
bool is_unit_among(std::string_view unit, std::initializer_list<std::string_view> words);

// Whether it is what a row of units has under a column of text.
bool is_label(std::string_view unit);

}  // namespace tilewright::csv
