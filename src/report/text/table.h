#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilewright {

enum class Align : std::uint8_t { left, right };

struct Column {
  std::string title;
  Align align = Align::left;
};

// Aligned columns for a terminal. Cells may hold any bytes. A column with no text is left out.
class Table {
 public:
  using Titles = std::vector<std::string>;

  explicit Table(std::vector<Column> columns);
  // The usual order: names on the left, figures aligned right, and then notes.
  Table(const Titles& names, const Titles& figures, const Titles& notes = {});

  // Missing cells are empty.
  void add_row(std::vector<std::string> cells);
  void add_rule();
  std::string render(int indent = 0) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;  // An empty row is a rule.
};

}  // namespace tilewright
