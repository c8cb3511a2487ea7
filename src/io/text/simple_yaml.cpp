#include "io/text/simple_yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string>

namespace tilewright {
namespace {

constexpr char kEnd = '\0';
constexpr int kLongestKey = 1024;  // YAML's own limit.

struct NotSimple {};

void require(bool simple) {
  if (!simple) throw NotSimple{};
}

bool is_blank(char c) { return c == ' ' || c == '\n' || c == kEnd; }
bool ends_item(char c) { return c == ',' || c == ']' || c == '}'; }
bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

enum class Context : bool { block, flow };

// Between calls, it stands on the next token.
class SimpleParser {
 public:
  SimpleParser(std::string_view text, YAML::EventHandler& events) : text_(text), events_(events) {}

  void document() {
    skip_blanks();
    events_.OnDocumentStart(at_);
    const Start start{at_};
    require(block_collection(start) || flow_collection(start));
    require(peek() == kEnd);
    events_.OnDocumentEnd();
  }

 private:
  struct Start {
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
  };

  struct Scalar {
    std::string_view text;
    bool quoted = false;
  };

  char peek(int ahead = 0) const {
    const std::size_t index = at_.pos + ahead;
    return index < text_.size() ? text_[index] : kEnd;
  }

  // Within a line.
  std::string_view take(int length) {
    at_.pos += length;
    at_.column += length;
    return text_.substr(at_.pos - length, length);
  }

  void skip_spaces() {
    while (peek() == ' ') take(1);
  }

  void skip_blanks() {
    for (;; ++at_.pos, ++at_.line, at_.column = 0, starts_line_ = true) {
      skip_spaces();
      if (peek() == '#' && (at_.column == 0 || peek(-1) == ' ')) {
        take(static_cast<int>(std::min(text_.find('\n', at_.pos), text_.size())) - at_.pos);
      }
      if (peek() != '\n') return;
    }
  }

  // Goes on from a token that ends so far ahead.
  void pass(int length) {
    take(length);
    starts_line_ = false;
    skip_blanks();
  }

  int plain_length(Context context) const {
    constexpr std::string_view kIndicators = "?:,[]{}#&*!|>'\"%@`";
    if (kIndicators.find(peek()) != std::string_view::npos) return 0;
    if (peek() == '-' ? !is_alphanumeric(peek(1)) : peek() == '.' && peek(1) == '.') return 0;
    const bool flow = context == Context::flow;
    int length = 0;
    for (int i = 0;; ++i) {
      const char c = peek(i);
      if (c == '\n' || c == kEnd || (c == ' ' && peek(i + 1) == '#')) return length;
      if (c == ':' && (is_blank(peek(i + 1)) || (flow && ends_item(peek(i + 1))))) return length;
      if (flow && (ends_item(c) || c == '[' || c == '{' || c == '?')) return length;
      if (c != ' ') length = i + 1;
    }
  }

  // Takes it and the spaces after it, if one is next.
  std::optional<Scalar> take_scalar(Context context) {
    const char quote = peek();
    Scalar scalar{.quoted = quote == '"' || quote == '\''};
    if (scalar.quoted) {
      int end = 1;
      for (; peek(end) != quote; ++end) {
        require(peek(end) != '\n' && peek(end) != kEnd && (peek(end) != '\\' || quote == '\''));
      }
      scalar.text = take(end + 1).substr(1, end - 1);
    } else {
      scalar.text = take(plain_length(context));
      if (scalar.text.empty()) return std::nullopt;
    }
    skip_spaces();
    return scalar;
  }

  void report(const Start& start, const Scalar& scalar) {
    const std::string_view text = scalar.text;
    if (!scalar.quoted && (text == "~" || text == "null" || text == "Null" || text == "NULL")) {
      return events_.OnNull(start.mark, start.anchor);
    }
    events_.OnScalar(start.mark, scalar.quoted ? quoted_tag_ : no_tag_, start.anchor,
                     std::string{text});
  }

  // Takes it and its colon, if one is next.
  std::optional<Scalar> take_key(Context context) {
    const YAML::Mark before = at_;
    const std::optional<Scalar> key = take_scalar(context);
    if (key && peek() == ':' && (context == Context::flow || is_blank(peek(1)))) {
      require(at_.pos - before.pos <= kLongestKey);
      pass(1);
      return key;
    }
    at_ = before;
    return std::nullopt;
  }

  // Of an anchor or an alias.
  std::string_view take_name() {
    int end = 1;
    while (is_alphanumeric(peek(end)) || peek(end) == '_' || peek(end) == '-') ++end;
    require(end > 1 && (is_blank(peek(end)) || ends_item(peek(end))));
    const std::string_view name = take(end).substr(1);
    pass(0);
    return name;
  }

  Start take_start() {
    Start start{at_};
    if (peek() == '&') anchors_[take_name()] = start.anchor = ++last_anchor_;
    return start;
  }

  // An alias, a scalar or a collection in brackets.
  void inline_value(const Start& start, Context context) {
    if (flow_collection(start)) return;
    if (peek() == '*') {
      const auto anchor = anchors_.find(take_name());
      require(anchor != anchors_.end() && start.anchor == YAML::NullAnchor);
      return events_.OnAlias(start.mark, anchor->second);
    }
    const std::optional<Scalar> scalar = take_scalar(context);
    require(scalar.has_value());
    report(start, *scalar);
    pass(0);
  }

  // False if none is next.
  bool flow_collection(const Start& start) {
    const bool is_map = peek() == '{';
    if (!is_map && peek() != '[') return false;
    const char closer = is_map ? '}' : ']';
    is_map ? events_.OnMapStart(start.mark, no_tag_, start.anchor, YAML::EmitterStyle::Flow)
           : events_.OnSequenceStart(start.mark, no_tag_, start.anchor, YAML::EmitterStyle::Flow);
    for (pass(1); peek() != closer; pass(peek() == ',' ? 1 : 0)) {
      if (is_map) report_key(Context::flow);
      inline_value(take_start(), Context::flow);
      require(peek() == ',' || peek() == closer);
    }
    is_map ? events_.OnMapEnd() : events_.OnSequenceEnd();
    pass(1);
    return true;
  }

  void report_key(Context context) {
    const Start start{at_};
    const std::optional<Scalar> key = take_key(context);
    require(key.has_value());
    report(start, *key);
  }

  bool at_dash() const { return peek() == '-' && is_blank(peek(1)); }

  bool at_key() {
    const YAML::Mark before = at_;
    const bool started_line = starts_line_;
    const bool found = take_key(Context::block).has_value();
    at_ = before;
    starts_line_ = started_line;
    return found;
  }

  // Whether the collection at this column has another line.
  bool goes_on(int column) const {
    if (peek() == kEnd) return false;
    require(starts_line_ && at_.column <= column);
    return at_.column == column;
  }

  // False if none is next.
  bool block_collection(const Start& start) {
    const int column = at_.column;
    if (at_dash()) {
      events_.OnSequenceStart(start.mark, no_tag_, start.anchor, YAML::EmitterStyle::Block);
      do {
        pass(1);
        block_item(column);
      } while (goes_on(column) && at_dash());
      events_.OnSequenceEnd();
      return true;
    }
    if (!at_key()) return false;
    events_.OnMapStart(start.mark, no_tag_, start.anchor, YAML::EmitterStyle::Block);
    do {
      report_key(Context::block);
      block_value(column);
    } while (goes_on(column));
    events_.OnMapEnd();
    return true;
  }

  // After a dash at this column. On one line with a key, an anchor would be that key's.
  void block_item(int column) {
    require(at_.column > column);
    const Start start = take_start();
    require(at_.column > column);
    if ((starts_line_ || start.anchor == YAML::NullAnchor) && block_collection(start)) return;
    inline_value(start, Context::block);
  }

  // After a key at this column, which the dashes of its list may share.
  void block_value(int column) {
    const auto is_absent = [&] {
      return peek() == kEnd || at_.column < column || (at_.column == column && !at_dash());
    };
    if (is_absent()) return events_.OnNull(at_, YAML::NullAnchor);
    const Start start = take_start();
    require(!is_absent());
    if (!starts_line_ || !block_collection(start)) inline_value(start, Context::block);
  }

  const std::string_view text_;
  YAML::EventHandler& events_;
  const std::string no_tag_ = "?";
  const std::string quoted_tag_ = "!";
  YAML::Mark at_;
  bool starts_line_ = true;  // No token stands before this one on its line.
  std::map<std::string_view, YAML::anchor_t> anchors_;
  YAML::anchor_t last_anchor_ = YAML::NullAnchor;
};

}  // namespace

bool parse_simple_yaml(std::string_view text, YAML::EventHandler& events) {
  // A first byte beyond ASCII may start a byte order mark.
  if (text.empty() || static_cast<unsigned char>(text.front()) > '~') return false;
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' && c != '\n'; })) return false;
  try {
    SimpleParser(text, events).document();
    return true;
  } catch (const NotSimple&) {
    return false;
  }
}

}  // namespace tilewright
