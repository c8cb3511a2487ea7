#include "python/document_json.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/base/text.h"

namespace tilewright::python {
namespace {

bool holds_name(std::string_view key) {
  return key == "name" || key == "layer" || key == "memory" || key == "array" || key == "compute";
}

// Whether JSON has this spelling of a whole number, or of one with a point.
bool is_number(std::string_view text) {
  if (text == "-0") return false;
  const auto skip = [&](std::string_view mark) {
    if (!text.starts_with(mark)) return false;
    const std::size_t digits = leading_digits(text.substr(mark.size()));
    if (digits > 0) text.remove_prefix(mark.size() + digits);
    return digits > 0;
  };
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.empty() || !is_digit(text[0])) return false;
  if (text.size() > 1 && text[0] == '0' && is_digit(text[1])) return false;
  skip("");
  if (skip(".") && !skip("e+")) skip("e-");
  return text.empty();
}

class Translator {
 public:
  explicit Translator(std::string_view written) : text_(written) { json_.reserve(written.size()); }

  std::string translate() && {
    block_map(0);
    if (text_.substr(at_) != "\n") refuse();
    return std::move(json_);
  }

 private:
  [[noreturn]] void refuse() const {
    throw std::logic_error("a written file has an unknown form at byte " + std::to_string(at_));
  }

  char ahead(std::size_t by = 0) const { return at_ + by < text_.size() ? text_[at_ + by] : '\0'; }

  bool take(char c) {
    if (ahead() != c) return false;
    ++at_;
    return true;
  }

  // Moves to the text of the next line, if it has this indent.
  bool take_line(std::size_t indent) {
    if (ahead() != '\n' || text_.find_first_not_of(' ', at_ + 1) != at_ + 1 + indent) return false;
    at_ += 1 + indent;
    return true;
  }

  void block_map(std::size_t indent) {
    char before = '{';
    do {
      json_ += std::exchange(before, ',');
      const bool is_name = key();
      take(' ') ? value(is_name) : block_list(indent + 2);
    } while (take_line(indent));
    json_ += '}';
  }

  void block_list(std::size_t indent) {
    char before = '[';
    while (take_line(indent)) {
      if (!take('-') || !take(' ')) refuse();
      json_ += std::exchange(before, ',');
      const bool is_map = ahead() != '{' && ahead() != '[' && ahead(scalar().size()) == ':';
      is_map ? block_map(indent + 2) : value(false);
    }
    if (before == '[') refuse();
    json_ += ']';
  }

  void flow(char end) {
    json_ += text_[at_++];
    while (!take(end)) {
      const bool is_name = end == '}' && key();
      take(' ');
      value(is_name);
      if (take(',') && take(' ')) json_ += ',';
    }
    json_ += end;
  }

  // Returns whether its value is a name.
  bool key() {
    const std::string_view word = scalar();
    add_text(word);
    if (!take(':')) refuse();
    json_ += ':';
    return holds_name(word);
  }

  void value(bool is_name) {
    if (ahead() == '{') return flow('}');
    if (ahead() == '[') return flow(']');
    const std::string_view word = scalar();
    if (is_name || !(is_number(word) || word == "true" || word == "false" || word == "null")) {
      return add_text(word);
    }
    json_ += word;
    at_ += word.size();
  }

  // The one that comes next, with its quotes.
  std::string_view scalar() const {
    const char* const start = text_.data() + at_;
    const char* const last = text_.data() + text_.size() - 1;  // The last line's end.
    const char* end = start;
    if (ahead() == '"') {
      for (++end; end < last && *end != '"';) end += *end == '\\' ? 2 : 1;
      ++end;
    } else {
      while (end < last && *end != ',' && *end != '}' && *end != ']' && *end != '\n' &&
             (*end != ':' || (end[1] != ' ' && end[1] != '\n'))) {
        ++end;
      }
    }
    if (end == start || end > last) refuse();
    return {start, end};
  }

  void add_text(std::string_view word) {
    at_ += word.size();
    const bool quoted = word.front() == '"';
    if (quoted) word = word.substr(1, word.size() - 2);
    json_ += '"';
    while (!word.empty()) {
      const auto* special =
          std::ranges::find_if(word, [](char c) { return c == '"' || c == '\\'; });
      json_.append(word.data(), special - word.data());
      word.remove_prefix(special - word.data());
      if (word.empty()) break;
      // Of the escapes that are written, JSON lacks only \x.
      const std::string_view escape = word.substr(0, quoted ? 2 : 1);
      if (!quoted) json_ += '\\';
      json_ += escape == "\\x" ? "\\u00" : escape;
      word.remove_prefix(escape.size());
    }
    json_ += '"';
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::string json_;
};

}  // namespace

std::string document_json(std::string_view written) { return Translator(written).translate(); }

}  // namespace tilewright::python
