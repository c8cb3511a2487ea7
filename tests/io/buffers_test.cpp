#include "io/csv/buffers.h"

#include <gmock/gmock.h>

#include "support/refusal.h"

namespace tilewright {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<Buffer> read(std::string_view text) {
  Notices notices;
  return read_buffer_csv(text, "t.csv", 1, notices).problem.buffers;
}

std::string error_of(std::string_view text) {
  return testing::refusal([&] { read(text); });
}

TEST(BufferCsv, ReadsEveryColumn) {
  Notices notices;
  const BufferTable table = read_buffer_csv(
      "offset,gaps,hint,alignment,size,upper,lower,id,traffic,owner\n"
      "32,6-8@2:5 3-4,16,8,10,9,1,a,70,me\n"
      ",,-1,,0,3,-2,b,0,\n",
      "t.csv", 4, notices);
  EXPECT_THAT(table.problem.buffers,
              ElementsAre(Buffer{"a", 10, 1, 8, 8, 32, 16, {{3, 3, 0, 0}, {6, 7, 2, 5}}},
                          Buffer{"b", 0, -2, 2, 4}));
  EXPECT_THAT(table.traffic, ElementsAre(70, 0));
  EXPECT_THAT(notices, ElementsAre("t.csv:1: column 'owner' is ignored"));
}

TEST(BufferCsv, AnEndIsIncludedInGapsToo) {
  const Buffer expected{.name = "a", .size = 4, .first = 1, .last = 9, .gaps = {{3, 4}}};
  EXPECT_THAT(read("buffer,start,end,size,gaps\na,1,9,4,3-4\n"), ElementsAre(expected));
  EXPECT_THAT(read("buffer_id,begin,upper,size,gaps\na,1,10,4,3-5\n"), ElementsAre(expected));
}

TEST(BufferCsv, ReadsWhatSpreadsheetsSave) {
  const std::vector<Buffer> clean = read("id,lower,upper,size\na,0,2,1048576\nb,1,3,2048\n");
  for (const char* text : {
           "\xEF\xBB\xBFid,lower,upper,size\r\na,0,2,1048576\r\nb,1,3,2048",
           "id,lower,upper,size\ra,0,2,1048576\rb,1,3,2048\r",
           "\"ID\",\"Lower\",\"UPPER\",\"Size\"\n\"a\",0,2,\"1,048,576\"\n\"b\",1,3,\"2,048\"\n",
           "sep=;\nid;lower;upper;size\na;0;2,0;1.048.576\nb;1;3;2.048\n",
           "id\tlower\tupper\tsize\na\t0\t2\t1 048 576\nb\t1\t3\t2\u00A0048\n",
           ("Start, end and \"all,,\n\nid, lower, upper, size,\n,-,-,bytes,\na, 0, 2, "
            "1.048576E+06,\n"
            ",,,,\n  \n# more\nb, 1, 3.0, 2048,\nTotal,,,1050624,\n"),
           "id,lower,upper,size\na,０,２,１０４８５７６\nb,1,3,\"２,０４８\"\n",
           ",id,lower,upper,size\n0,a,0,2,1048576\n1,b,1,3,0x800\n",
       }) {
    EXPECT_TRUE(looks_like_buffer_csv(text)) << text;
    EXPECT_EQ(read(text), clean) << text;
  }
  EXPECT_FALSE(looks_like_buffer_csv("# Mind the type, size, alignment\nlayers: []\n"));
  EXPECT_FALSE(looks_like_buffer_csv("layers:\n  - {name: a, size: 3, offset: 1}\n"));
}

TEST(BufferCsv, NamesTheLineAndTheCause) {
  const std::string header = "title\nid,lower,upper,size,gaps\n\"two\nlines\",0,1,1,\n";
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {"a,0,2,1,024,", "the row has 6 fields"},
           {"a,0,2,1.024,", "size '1.024' is ambiguous"},
           {"a,0,2,1.05E+06,", "size '1.05E+06' may have been rounded"},
           {"a,0,2,4.5,", "size '4.5' is not a whole number"},
           {"a,0,2,99999999999999999999,", "size '99999999999999999999' is not a whole number"},
           {"a,0,2", "size is empty"},
           {"a,0,2,-1,", "buffer 'a' has size -1"},
           {"a,2,2,1,", "buffer 'a' is live at no step, since 'upper' is excluded"},
           {"a,0,9,1,2-Jan", "gaps '2-Jan' are not like"},
           {"a,0,9,1,8-12", "buffer 'a' has a gap outside its life"},
           {"\"a,0,2,1,", "a quote is never closed"},
       }) {
    EXPECT_THAT(error_of(header + row), HasSubstr("t.csv:5: " + cause));
  }
  EXPECT_THAT(error_of("id;lower;upper;size\na;0;1;4.000"), HasSubstr("'4.000' is ambiguous"));
  EXPECT_THAT(error_of("id,lower,upper\na,0,1"), HasSubstr("no 'size' column"));
  EXPECT_THAT(error_of("id,lower,upper,end,size"), HasSubstr("'upper' and 'end' are the same"));
  EXPECT_THAT(error_of("id,lower,upper,size\n"), HasSubstr("no buffers"));
  EXPECT_THAT(error_of(""), HasSubstr("empty"));
}

TEST(BufferCsv, ABufferMayBeCalledTotal) {
  EXPECT_EQ(read("id,lower,upper,size\na,0,2,1\nb,0,2,2\ntotal,1,3,3\n").size(), 3);
}

TEST(BufferCsv, WritesOnlyTheColumnsInUse) {
  EXPECT_EQ(write_buffer_csv(std::vector<Buffer>{{"=1+1", 4, 0, 2, 1, 8}}),
            "id,lower,upper,size,offset\n'=1+1,0,3,4,8\n");
}

TEST(BufferCsv, ReadsBackWhatItWrites) {
  std::vector<Buffer> buffers;
  for (const char* name : {"=A1", "+1", "-x", "@y", " =z", "\t=t", "'=kept", "'plain", "a,b;c",
                           "q\"q", "two\r\nlines", " padded ", "", "#1", "total"}) {
    buffers.push_back({name, 9, -3, 7, 4, 16, std::nullopt, {{-2, -1}, {2, 3, 1, 4}}});
  }
  buffers.front().hint = 12;
  EXPECT_EQ(read(write_buffer_csv(buffers)), buffers);
}

}  // namespace
}  // namespace tilewright
