#include "report/json/writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

namespace tilewright {
namespace {

using Tree = nlohmann::ordered_json;

constexpr std::size_t kIndent = 2;
constexpr std::size_t kFullBytes = std::size_t{48} << 10;  // With one more item, a pipe holds it.
constexpr double kLeastWithExponent = 1e15;
constexpr std::size_t kLongestNumber = 32;
constexpr std::size_t kSpareBytes = 1024;

constexpr auto kNeedsEscape = [] {
  std::array<bool, 256> needs{};
  for (std::size_t c = 0; c < needs.size(); ++c)
    needs[c] = c < ' ' || c > '~' || c == '"' || c == '\\';
  return needs;
}();

}  // namespace

JsonWriter JsonWriter::for_fields(int depth) {
  JsonWriter writer;
  writer.depth_ = depth;
  return writer;
}

void JsonWriter::tree(const Tree& item) {
  if (item.is_object()) {
    object([&] {
      for (const auto& [name, part] : item.get_ref<const Tree::object_t&>()) key(name).tree(part);
    });
  } else if (item.is_array()) {
    list([&] {
      for (const Tree& part : item.get_ref<const Tree::array_t&>()) tree(part);
    });
  } else if (item.is_string()) {
    value(item.get_ref<const std::string&>());
  } else if (item.is_number_float()) {
    value(item.get<double>());
  } else if (item.is_number()) {
    value(item.get<std::int64_t>());
  } else if (item.is_boolean()) {
    value(item.get<bool>());
  } else {
    add_word("null");
  }
}

JsonWriter& JsonWriter::key(std::string_view name) {
  add_text(name);
  char* at = room(2);
  *at++ = ':';
  *at++ = ' ';
  end_at(at);
  has_key_ = true;
  return *this;
}

void JsonWriter::add_fields(const JsonWriter& fields) {
  if (!std::exchange(is_empty_, false)) append(",");
  append(fields.written());
}

void JsonWriter::drain(const ByteSink& write) {
  write(written());
  size_ = 0;
}

void JsonWriter::drain_if_full(const ByteSink& write) {
  if (size_ >= kFullBytes) drain(write);
}

std::string JsonWriter::text() && {
  buffer_.resize(size_);
  return std::move(buffer_);
}

inline char* JsonWriter::room(std::size_t bytes) {
  // The string doubles its capacity, and only what is about to be used is filled.
  if (size_ + bytes > buffer_.size()) buffer_.resize(size_ + bytes + kSpareBytes);
  return buffer_.data() + size_;
}

inline char* JsonWriter::start_line(bool comma, std::size_t bytes) {
  const std::size_t indent = kIndent * depth_;
  char* at = room(2 + indent + bytes);
  if (comma) *at++ = ',';
  *at++ = '\n';
  return std::fill_n(at, indent, ' ');
}

inline char* JsonWriter::start_value(std::size_t bytes) {
  const bool is_first = std::exchange(is_empty_, false);
  return std::exchange(has_key_, false) || depth_ == 0 ? room(bytes) : start_line(!is_first, bytes);
}

void JsonWriter::append(std::string_view text) {
  end_at(std::copy_n(text.data(), text.size(), room(text.size())));
}

void JsonWriter::open(char bracket) {
  char* at = start_value(1);
  *at++ = bracket;
  end_at(at);
  ++depth_;
  is_empty_ = true;
}

void JsonWriter::close(char bracket) {
  --depth_;
  char* at = std::exchange(is_empty_, false) ? room(1) : start_line(false, 1);
  *at++ = bracket;
  end_at(at);
}

void JsonWriter::add_word(std::string_view word) {
  end_at(std::copy_n(word.data(), word.size(), start_value(word.size())));
}

void JsonWriter::add_text(std::string_view text) {
  char* const start = start_value(text.size() + 2);
  char* at = start;
  *at++ = '"';
  for (const char c : text) {
    if (kNeedsEscape[static_cast<unsigned char>(c)]) {
      end_at(start);
      return add_escaped(text);
    }
    *at++ = c;
  }
  *at++ = '"';
  end_at(at);
}

void JsonWriter::add_escaped(std::string_view text) {
  append(Tree(text).dump(-1, ' ', false, Tree::error_handler_t::replace));
}

void JsonWriter::add_whole(std::int64_t number) {
  char* at = start_value(kLongestNumber);
  end_at(std::to_chars(at, at + kLongestNumber, number).ptr);
}

void JsonWriter::add_real(double number) {
  if (!std::isfinite(number)) return add_word("null");
  char* at = start_value(kLongestNumber);
  if (std::signbit(number) || number >= kLeastWithExponent ||
      number != static_cast<double>(static_cast<std::int64_t>(number))) {
    // The digits of dump(), without the serializer that it sets up for each call.
    return end_at(nlohmann::detail::to_chars(at, at + kLongestNumber, number));
  }
  at = std::to_chars(at, at + kLongestNumber, static_cast<std::int64_t>(number)).ptr;
  *at++ = '.';
  *at++ = '0';
  end_at(at);
}

}  // namespace tilewright
