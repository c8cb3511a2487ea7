#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "commands/job/named_layer.h"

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
  // A row for each layer: its name, and then the cells of its distinct one.
  void add_rows(const std::vector<NamedLayer>& layers, std::vector<std::vector<std::string>> rests);
  void add_rule();
  std::string render(int indent = 0) const;

 private:
  struct Cell {
    std::string text;
    std::size_t width = 0;
  };

  // Rows may share the cells after their first.
  struct Row {
    Cell first;
    std::optional<std::size_t> rest;  // Empty for a rule.
  };

  static Cell cell_of(std::string text);
  void add_rest(std::span<std::string> cells);
  void append(const Cell& cell, std::size_t column, std::size_t width, std::string& line) const;

  std::vector<Column> columns_;
  std::vector<Row> rows_;
  std::vector<std::vector<Cell>> rests_;
};

}  // namespace tilewright
