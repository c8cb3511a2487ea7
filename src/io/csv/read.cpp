#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "core/base/duration.h"
#include "core/base/units.h"
#include "io/csv/buffers.h"
#include "io/csv/table.h"

namespace tilewright {
namespace {

enum Column : std::uint8_t {
  kId,
  kLower,
  kUpper,
  kSize,
  kAlignment,
  kHint,
  kGaps,
  kOffset,
  kTraffic,
  kColumns
};

// Each column's own name comes first, in the order above.
constexpr std::array<std::pair<std::string_view, Column>, 15> kNames{{
    {"id", kId},
    {"lower", kLower},
    {"upper", kUpper},
    {"size", kSize},
    {"alignment", kAlignment},
    {"hint", kHint},
    {"gaps", kGaps},
    {"offset", kOffset},
    {"traffic", kTraffic},
    {"buffer", kId},
    {"buffer_id", kId},
    {"name", kId},
    {"start", kLower},
    {"begin", kLower},
    {"end", kUpper},
}};

constexpr Count kByte = 8;
constexpr Count kMaxBuffers = 2'000'000;
constexpr Count kMaxTableBytes = Count{128} << 20;

constexpr const char* kHeaderRemedy = "start the table with a header such as: id,lower,upper,size";

std::string folded(std::string name) {
  for (char& c : name)
    c = c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

std::optional<Column> column_named(const std::string& name) {
  const std::string key = folded(name);
  const auto known = std::ranges::find(kNames, key, [](const auto& entry) { return entry.first; });
  return known == kNames.end() ? std::nullopt : std::optional(known->second);
}

bool is_in_bytes(Column column) {
  return column != kId && column != kLower && column != kUpper && column != kGaps;
}

// The ends of a life only order the buffers, so any unit of time will do.
bool takes(const std::string& name, const std::string& unit) {
  const std::optional<Column> column = column_named(name);
  if (!column || unit.empty()) return column.has_value();
  if (*column == kId) return csv::is_label(unit);
  if (!is_in_bytes(*column)) {
    return csv::is_unit_among(unit, {"step", "op", "operator", "layer", "index", "tick", "time"}) ||
           csv::is_unit_for(unit, [](const std::string& one) { parse_cycles(one, 1, {}); });
  }
  return csv::is_unit_for(unit, [](const std::string& one) { parse_size(one, {}); }) &&
         !parse_size("1 " + unit, {}).in_elements;
}

using csv::HeaderPlace;

// Reads a number that follows `mark`, or that comes first if the mark is 0.
bool take_number(std::string_view& text, char mark, Count& value) {
  if (mark != 0 && !text.starts_with(mark)) return false;
  const auto [end, error] =
      std::from_chars(text.data() + (mark != 0 ? 1 : 0), text.data() + text.size(), value);
  text.remove_prefix(end - text.data());
  return error == std::errc{} && value >= -kMaxStep;
}

class BufferReader {
 public:
  BufferReader(const HeaderPlace& header, const std::string& file, Count alignment,
               Notices& notices)
      : rows_(header, file, takes), file_(file), alignment_(alignment), notices_(notices) {
    constexpr std::ptrdiff_t kShortestRow = 8;
    const Count lines =
        std::ranges::count_if(header.from, [](char c) { return c == '\n' || c == '\r'; });
    if (lines > kMaxBuffers) csv::check_rows(header, file, kMaxBuffers, "plan it in parts");
    table_.problem.buffers.reserve(std::min({std::ranges::count(header.from, '\n'),
                                             std::ssize(header.from) / kShortestRow, kMaxBuffers}));
  }

  BufferTable read() && {
    rows_.read([&] { read_header(); }, [&] { read_row(); });
    if (table_.problem.buffers.empty()) {
      throw BadInput{{file_}, "the table has a header but no buffers", "add a row for each buffer"};
    }
    return std::move(table_);
  }

 private:
  void read_header() {
    const std::vector<std::string>& titles = rows_.titles();
    position_.fill(-1);
    const auto ids = std::ranges::count_if(
        titles, [](const std::string& name) { return column_named(name) == kId; });
    for (int index = 0; index < std::ssize(titles); ++index) {
      const std::string& name = titles[index];
      std::optional<Column> column = column_named(name);
      // `name` serves only where there is no other id.
      if (folded(name) == "name" && ids > 1) column.reset();
      if (!column) {
        if (!name.empty())
          notices_.push_back(located(rows_.here(), fmt::format("column '{}' is ignored", name)));
      } else if (position_[*column] >= 0) {
        throw BadInput{
            {},
            fmt::format("columns '{}' and '{}' are the same", titles[position_[*column]], name),
            "remove one of them"};
      } else {
        position_[*column] = index;
      }
    }
    for (const Column column : {kId, kLower, kUpper, kSize}) {
      if (position_[column] >= 0) continue;
      throw BadInput{
          {}, fmt::format("the header has no '{}' column", kNames[column].first), kHeaderRemedy};
    }
    excluded_ = folded(titles[position_[kUpper]]) == "end" ? 0 : 1;
  }

  std::string_view cell(Column column) const {
    return position_[column] < 0 ? "" : rows_.cell(position_[column]);
  }

  std::string unit(Column column) const {
    return position_[column] < 0 ? "" : rows_.unit(position_[column]);
  }

  // Once the row of units, if there is one, has been read.
  void settle_units() {
    Column timed = kLower;
    for (const Column column : {kUpper, kGaps}) {
      if (unit(column).empty()) continue;
      if (!unit(timed).empty() && folded(unit(timed)) != folded(unit(column))) {
        throw BadInput{{},
                       fmt::format("'{}' is in {}, but '{}' in {}", kNames[timed].first,
                                   unit(timed), kNames[column].first, unit(column)),
                       "give them in one unit"};
      }
      timed = column;
    }
    for (const auto& [name, column] : kNames) {
      const bool scaled = is_in_bytes(column) && !unit(column).empty();
      bits_[column] = scaled ? parse_size("1 " + unit(column), {}).amount : kByte;
    }
  }

  // In bytes, for a column of sizes.
  Count number(Column column) const {
    const std::string& title = rows_.titles()[position_[column]];
    if (bits_[column] == kByte) return csv::whole_number(cell(column), rows_.separator(), title);
    const double typed = csv::size_number(cell(column), rows_.separator(), title, bits_[column]);
    if (typed == -1) return -1;  // It stands for none, in any unit.
    const double bytes = typed * static_cast<double>(bits_[column]) / kByte;
    if (std::abs(bytes) < 0x1p53 && std::abs(bytes - std::round(bytes)) < 1e-4) {
      return std::llround(bytes);
    }
    throw BadInput{{},
                   fmt::format("{} '{:.40} {}' is no whole number of bytes below 2^53", title,
                               cell(column), unit(column)),
                   "it may have been rounded; save the column in bytes"};
  }

  std::optional<Count> optional_number(Column column) const {
    return cell(column).empty() ? std::nullopt : std::optional(number(column));
  }

  // A buffer may be called that too, so the numbers must bear it out.
  bool is_total() const {
    const std::string name = folded(std::string(cell(kId)));
    if ((name != "total" && name != "grand_total") || !cell(kOffset).empty()) return false;
    if (table_.problem.buffers.size() < 2 || optional_number(kSize) != total_size_) return false;
    return optional_number(kLower).value_or(total_lower_) == total_lower_;
  }

  std::vector<Gap> read_gaps() const {
    std::vector<Gap> gaps;
    const std::string field = csv::text_of(std::string(cell(kGaps)));
    for (std::string_view rest = field; !rest.empty();) {
      Gap gap;
      bool good = take_number(rest, 0, gap.first) && take_number(rest, '-', gap.last);
      if (good && rest.starts_with('@')) {
        good = take_number(rest, '@', gap.low) && take_number(rest, ':', gap.high);
      }
      if (!good || !(rest.empty() || rest.starts_with(' '))) {
        throw BadInput{{},
                       fmt::format("gaps '{:.40}' are not like '2-5' or '2-5@0:64'", field),
                       "a spreadsheet turns '2-5' into a date unless the column is text"};
      }
      rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
      gap.last -= excluded_;
      if (gap.last != gap.first - 1) gaps.push_back(gap);
    }
    std::ranges::sort(gaps, {}, &Gap::first);
    return gaps;
  }

  void read_row() {
    if (table_.problem.buffers.empty()) settle_units();
    rows_.require_shape();
    if (is_total()) return notices_.push_back(located(rows_.here(), "a row of totals is ignored"));
    Buffer buffer{.name = csv::text_of(std::string(cell(kId))),
                  .size = number(kSize),
                  .first = number(kLower),
                  .last = plus(number(kUpper), -excluded_),
                  .alignment = optional_number(kAlignment).value_or(alignment_),
                  .offset = optional_number(kOffset),
                  .hint = optional_number(kHint),
                  .gaps = read_gaps()};
    if (buffer.hint.value_or(0) < 0) buffer.hint.reset();
    if (buffer.offset == -1) buffer.offset.reset();
    if (excluded_ == 1 && buffer.last + 1 == buffer.first) {
      throw BadInput{
          {},
          fmt::format("buffer '{}' is live at no step, since 'upper' is excluded", buffer.name),
          "if the column holds the last step, call it 'end'"};
    }
    validate(buffer);
    if (position_[kTraffic] >= 0) {
      table_.traffic.push_back(number(kTraffic));
      if (table_.traffic.back() < 0)
        throw BadInput{{}, "the traffic is negative", "give 0 or more"};
    }
    total_size_ = plus(total_size_, buffer.size);
    if (__builtin_add_overflow(total_lower_, buffer.first, &total_lower_)) total_lower_ = 0;
    table_.problem.buffers.push_back(std::move(buffer));
  }

  csv::Table rows_;
  const std::string& file_;
  Count alignment_;
  Notices& notices_;
  std::array<int, kColumns> position_{};
  std::array<Count, kColumns> bits_{};  // In the unit of each column.
  Count excluded_ = 1;                  // 1 if a life's end is the step after its last.
  Count total_size_ = 0;
  Count total_lower_ = 0;
  BufferTable table_;
};

}  // namespace

bool looks_like_buffer_csv(std::string_view text) {
  const std::optional<HeaderPlace> header = csv::find_header(text, takes);
  if (!header) return false;
  // A list or a comment in YAML can hold the same words.
  const std::string_view line = header->from.substr(0, header->from.find_first_of("\r\n"));
  return line.find_first_of(header->columns < 4 ? ":#[{" : "{") == std::string_view::npos &&
         !line.starts_with("# ");
}

BufferTable read_buffer_csv(std::string_view text, const std::string& file, Count alignment,
                            Notices& notices) {
  if (std::ssize(text) > kMaxTableBytes) {
    throw BadInput{
        {file},
        "the table is too large",
        fmt::format("the limit is {}; plan it in parts", format_bits(kMaxTableBytes * 8))};
  }
  const std::optional<HeaderPlace> header = csv::find_header(text, takes);
  if (!header) {
    throw BadInput{{file},
                   text.empty() ? "the file is empty"
                                : "no header of a table of buffers is found in it as UTF-8 text",
                   kHeaderRemedy};
  }
  return BufferReader(*header, file, alignment, notices).read();
}

}  // namespace tilewright
