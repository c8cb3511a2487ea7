#include "report/text/text.h"

#include <gtest/gtest.h>

#include "report/csv/sheet.h"
#include "report/text/table.h"

namespace tilewright {
namespace {

TEST(Text, EscapesOnlyWhatCannotBePrinted) {
  EXPECT_EQ(printable(R"(a "b" c:\d 卷积 é)"), R"(a "b" c:\d 卷积 é)");
  EXPECT_EQ(printable(std::string("a\n\t\x1b[2J\0z", 9)), R"(a\n\t\x1b[2J\x00z)");
  EXPECT_EQ(printable_lines("a\n\rb"), "a\n\\rb");
  EXPECT_EQ(printable("\u202eabc"), R"(\u202eabc)");  // It would turn the line round.
}

TEST(Text, EscapesEveryByteThatIsNoUtf8) {
  EXPECT_EQ(printable("a\xff"), R"(a\xff)");
  EXPECT_EQ(printable("\xe5\x8d"), R"(\xe5\x8d)");
  EXPECT_EQ(printable("caf\xe9 au lait"), R"(caf\xe9 au lait)");
  EXPECT_EQ(printable("\xf0\"\x80"), R"(\xf0"\x80)");
}

TEST(Text, FormatsNumbers) {
  EXPECT_EQ(format_fixed(-123456.789, 2), "-123,456.79");
  EXPECT_EQ(format_fixed(999.6, 0), "1,000");
  EXPECT_EQ(format_number(1234567), "1,234,567");
  EXPECT_EQ(format_number(0.06), "0.06");
  EXPECT_EQ(format_number(12.3456), "12.35");
  EXPECT_EQ(format_energy(1.5e9), "1.5 mJ");
  EXPECT_EQ(format_energy(0.25), "0.25 pJ");
}

TEST(Table, AlignsByWidthOnScreenAndDropsEmptyColumns) {
  Table table({{"name"}, {"unused"}, {"n", Align::right}});
  table.add_row({"卷积层", "", "1"});
  table.add_rule();
  table.add_row({"é", "", "100"});
  EXPECT_EQ(table.render(),
            "name      n\n"
            "卷积层    1\n"
            "------  ---\n"
            "é       100\n");
}

TEST(Sheet, FormulasStayText) {
  EXPECT_EQ(csv_row({"=1+1", "+1", "-1", "@x", " =1", "\t=1", "a=1"}),
            "'=1+1,'+1,'-1,'@x,\"' =1\",\\t=1,a=1\n");
}

TEST(Sheet, QuotesSeparatorsAndKeepsEveryDigit) {
  EXPECT_EQ(csv_row({"a,b", "a;=b", "say \"x\"", "", kUnlimited, -0.1}),
            "\"a,b\",\"a;=b\",\"say \"\"x\"\"\",,9223372036854775807,-0.1\n");
}

}  // namespace
}  // namespace tilewright
