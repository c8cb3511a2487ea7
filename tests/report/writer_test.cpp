#include "report/json/writer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "report/json/json.h"

namespace tilewright {
namespace {

std::string random_text(std::mt19937_64& dice) {
  std::string text(dice() % 6, ' ');
  for (char& c : text) c = static_cast<char>(dice() % 4 == 0 ? dice() : ' ' + (dice() % 95));
  return text;
}

Json random_tree(std::mt19937_64& dice, int depth) {
  const auto whole = static_cast<std::int64_t>(dice()) >> (dice() % 64);
  const auto real = static_cast<double>(whole);
  if (depth == 0 || dice() % 4 == 0) {
    const std::vector<Json> leaves{nullptr,
                                   whole % 2 == 0,
                                   whole,
                                   real,
                                   -real,
                                   real * HUGE_VAL,
                                   std::ldexp(real, static_cast<int>(dice() % 200) - 100),
                                   random_text(dice)};
    return leaves[dice() % leaves.size()];
  }
  Json tree = dice() % 2 == 0 ? Json::array() : Json::object();
  for (auto left = dice() % 5; left > 0; --left) {
    (tree.is_array() ? tree.emplace_back() : tree[random_text(dice)]) =
        random_tree(dice, depth - 1);
  }
  return tree;
}

TEST(JsonWriter, WritesWhatTheLibraryDoes) {
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937_64 dice(seed);
    const Json tree = random_tree(dice, 5);
    EXPECT_EQ(json_text(tree), tree.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
  }
}

TEST(JsonWriter, JoinsSharedFieldsAndPieces) {
  JsonWriter shared = JsonWriter::for_fields(2);
  shared.field("size", 2.0);
  shared.field("gap", std::optional<int>());
  std::string text;
  int pieces = 0;
  const ByteSink write = [&](std::string_view piece) {
    text += piece;
    ++pieces;
  };
  JsonWriter json;
  Json expected;
  json.list([&] {
    for (int i = 0; i < 5000; ++i) {
      json.object([&] {
        if (i % 2 == 0) json.field("name", i);
        json.drain_if_full(write);
        json.add_fields(shared);
      });
      expected.push_back(i % 2 == 0 ? Json{{"name", i}} : Json());
      expected.back().update({{"size", 2.0}, {"gap", nullptr}});
    }
  });
  json.drain(write);
  EXPECT_GT(pieces, 1);
  EXPECT_EQ(text, expected.dump(2));
}

}  // namespace
}  // namespace tilewright
