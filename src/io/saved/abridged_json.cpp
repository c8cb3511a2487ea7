#include "io/saved/abridged_json.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace tilewright {
namespace {

constexpr std::size_t kMostGuesses = 32;

// The place of the next bracket outside strings, or the size.
std::size_t next_bracket(std::string_view json, std::size_t at) {
  const char* const text = json.data();
  const std::size_t size = json.size();
  for (; at < size; ++at) {
    const char c = text[at];
    if (c < '"') continue;
    if (c == '[' || c == ']' || c == '{' || c == '}') return at;
    if (c != '"') continue;
    for (++at; at < size && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  }
  return size;
}

class Abridger {
 public:
  explicit Abridger(std::string_view json) : json_(json) {}

  AbridgedJson abridge() && {
    int depth = 0;
    int list_depth = 0;  // Of the list that is being taken out, which starts at `start`.
    std::size_t start = 0;
    for (std::size_t at = 0; (at = next_bracket(json_, at)) < json_.size();) {
      const char bracket = json_[at++];
      if (bracket == ']' || bracket == '}') {
        if (depth-- != list_depth || list_depth == 0) continue;
        take_out(start, number_of(json_.substr(start, at - start), list_depth));
        list_depth = 0;
      } else if (++depth > kMaxJsonDepth) {
        return {.too_deep = static_cast<int>(std::ranges::count(json_.substr(0, at), '\n')) + 1};
      } else if (bracket == '[' && depth >= kSharedDepth && list_depth == 0) {
        start = at - 1;
        if (const std::optional<std::size_t> number = guess(start, depth)) {
          take_out(start, *number);
          at = copied_;
          --depth;
        } else {
          list_depth = depth;
        }
      }
    }
    abridged_.document += json_.substr(copied_);
    abridged_.lists = '[' + abridged_.lists + ']';
    return std::move(abridged_);
  }

 private:
  struct List {
    std::string_view text;
    int depth = 0;
    std::vector<std::size_t> followers;  // Some of the lists that came next after it.
  };

  // Lists recur in the same order, and to compare one is much quicker than to find its end.
  std::optional<std::size_t> guess(std::size_t start, int depth) const {
    if (!last_) return std::nullopt;
    for (const std::size_t number : lists_[*last_].followers) {
      const List& list = lists_[number];
      if (list.depth == depth && json_.substr(start).starts_with(list.text)) return number;
    }
    return std::nullopt;
  }

  std::size_t number_of(std::string_view text, int depth) {
    const auto [entry, is_new] = numbers_.try_emplace(text, lists_.size());
    if (is_new) {
      abridged_.lists.append(lists_.empty() ? "" : ",").append(text);
      lists_.push_back({text, depth});
    }
    if (last_ && lists_[*last_].followers.size() < kMostGuesses) {
      lists_[*last_].followers.push_back(entry->second);
    }
    return entry->second;
  }

  void take_out(std::size_t start, std::size_t number) {
    abridged_.document.append(json_.substr(copied_, start - copied_))
        .append('[' + std::to_string(number) + ']');
    copied_ = start + lists_[number].text.size();
    last_ = number;
  }

  std::string_view json_;
  AbridgedJson abridged_;
  std::size_t copied_ = 0;  // The document has the text up to here.
  std::vector<List> lists_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
  std::optional<std::size_t> last_;
};

}  // namespace

AbridgedJson abridge(std::string_view json) { return Abridger(json).abridge(); }

}  // namespace tilewright
