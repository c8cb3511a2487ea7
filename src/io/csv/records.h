#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/count.h"
#include "core/base/error.h"

namespace tilewright::csv {

// The records of RFC 4180, with any separator and any line ending. Spaces around a field are
// dropped, unless they are within its quotes.
class Records {
 public:
  Records(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  // False at the end of the text. Throws BadInput, without a place, for too many fields.
  bool next();

  const std::vector<std::string>& fields() const { return fields_; }
  int line() const { return line_; }  // Where the record starts.
  char separator() const { return separator_; }
  bool unclosed() const { return unclosed_; }  // A quote ran to the end of the text.

 private:
  void skip_spaces();
  void read_quoted(std::string& field);

  std::string_view rest_;
  char separator_;
  std::vector<std::string> fields_;
  int line_ = 0;
  int next_line_ = 1;
  bool unclosed_ = false;
};

struct HeaderPlace {
  std::string_view from;  // The text from the header on.
  int lines_before = 0;
  char separator = ',';
  std::ptrdiff_t columns = 1;
};

// Whether `parse` takes a quantity in this unit.
bool is_unit_for(const std::string& unit, const std::function<void(const std::string&)>& parse);

// Whether a table has a column of this name that can be in this unit, which may be empty.
using Takes = std::function<bool(const std::string& name, const std::string& unit)>;

struct Title {
  std::string name;
  std::string unit;
};

// "Size (KiB)", "size [KiB]" and "size_KiB" each give a name and a unit. Empty for a title that
// names no column.
std::optional<Title> read_title(const std::string& text, const Takes& takes);

// The line and the separator that give the most known titles, if any give two.
std::optional<HeaderPlace> find_header(std::string_view text, const Takes& takes);

// Throws BadInput if more than `most` rows follow the header, sooner than a reader would.
void check_rows(const HeaderPlace& header, const std::string& file, Count most, const char* remedy);

// Empty rows, comments and the end of a code block.
bool is_blank(const std::vector<std::string>& fields);

// Text as a field that a spreadsheet will not take for a formula, and back.
std::string text_field(std::string_view text);
std::string text_of(std::string field);

// The 2 of "mm2" is none.
bool has_digit(std::string_view field);

// A whole number as a spreadsheet that uses this separator saves it. Throws BadInput, without a
// place, for anything else and for one that has two readings.
Count whole_number(std::string_view field, char separator, std::string_view column);

// The same for a number that may have decimals, as one in a large unit does.
double decimal_number(std::string_view field, char separator, std::string_view column);

// Of units with so many bits each. Up to a byte, it is a whole number.
double size_number(std::string_view field, char separator, std::string_view column, Count bits);

}  // namespace tilewright::csv
