#include <gtest/gtest.h>

#include "io/onnx/wire.h"
#include "io/text/file.h"

namespace tilewright {
namespace {

// A length-delimited protobuf field.
std::string field(int number, const std::string& payload) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  std::size_t size = payload.size();
  for (; size > 127; size >>= 7) bytes += static_cast<char>((size & 127) | 128);
  return bytes + static_cast<char>(size) + payload;
}

TEST(OnnxPages, AreReleasedOnTheWayWithoutLosingBytes) {
  std::string graph;
  std::string slim;
  for (int i = 0; i < 20; ++i) {
    const std::string name = field(8, std::to_string(i));
    graph += field(5, field(9, std::string(1 << 20, 'w')) + name);
    slim += field(5, name);
  }
  const std::string path = ::testing::TempDir() + "pages.onnx";
  write_file(path, field(7, graph));
  const MappedFile file(path);
  std::remove(path.c_str());
  int releases = 0;
  const auto release = [&] {
    file.release_pages();
    ++releases;
  };
  EXPECT_EQ(onnx_import::without_weights(file.bytes(), path, release), field(7, slim));
  EXPECT_EQ(releases, 2);
}

}  // namespace
}  // namespace tilewright
