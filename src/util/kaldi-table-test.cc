#include "util/kaldi-table.h"

#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "util/kaldi-io.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

namespace {

using namespace std::string_literals;

class TableTest : public ::testing::Test {
 protected:
  // A specifier for a new file that holds `contents`.
  std::string Table(const std::string &kind, const std::string &contents) {
    return kind + ":" +
           dir_.Write("table" + std::to_string(++count_), contents);
  }

  // Lists a table of integers as "a=1 b=2 ".
  static std::string Listed(const std::string &rspecifier) {
    std::string list;
    for (const auto &[key, value] : ReadTable<int32>(rspecifier))
      list += key + "=" + std::to_string(value) + " ";
    return list;
  }

  template <typename T>
  void ExpectStoredAs(const T &value, const std::string &text) {
    for (const char *kind : {"ark:", "ark,t:"}) {
      const std::string specifier = kind + dir_.Path("out");
      TableWriter<T> writer(specifier);
      writer.Write("a", value);
      writer.Write("b", value);
      writer.Close();
      EXPECT_TRUE(RandomAccessTableReader<T>(specifier).Value("b") == value)
          << kind << text;
    }
    EXPECT_EQ(dir_.Read("out"), "a " + text + "\nb " + text + "\n");
  }

  ScratchDir dir_;
  int count_ = 0;
};

TEST(SpecifierTest, ReadsModifiers) {
  const Rspecifier read = ParseRspecifier("s,scp,cs,p,np,bg:a:b |").value();
  EXPECT_TRUE(read.is_script && read.sorted && read.called_sorted &&
              read.background);
  EXPECT_FALSE(read.permissive || read.once);
  EXPECT_EQ(read.rxfilename, "a:b |");
  const Wspecifier write = ParseWspecifier("ark,t,f,scp:a.ark,a.scp").value();
  EXPECT_TRUE(write.flush && !write.binary);
  EXPECT_EQ(write.archive_wxfilename + " " + write.script_filename,
            "a.ark a.scp");
  for (const char *text : {"a.ark", "a.ark:12", "ark,x:a", "ark,scp:a", "t:a"})
    EXPECT_FALSE(ParseRspecifier(text) || ParseWspecifier(text)) << text;
}

TEST_F(TableTest, PlainTypesHaveKaldisText) {
  ExpectStoredAs(true, "T ");
  ExpectStoredAs(1.5f, "1.5 ");
  ExpectStoredAs("word"s, "word");
  ExpectStoredAs(std::vector<std::string>{"x", "y"}, "x y ");
  ExpectStoredAs(std::vector<int32>{}, "");
  ExpectStoredAs(std::vector<int32>{1, -2}, "1 -2 ");
  ExpectStoredAs(std::vector<std::vector<int32>>{{1}, {}}, "1 ; ; ");
  ExpectStoredAs(std::vector<std::pair<int32, int32>>{{1, 2}, {3, 4}},
                 "1 2 ; 3 4 ");
}

TEST_F(TableTest, ScriptOffsetsPointAtTheBinaryMarker) {
  const std::string ark = dir_.Path("ark"), scp = dir_.Path("scp");
  TableWriter<int32> writer("ark,scp:" + ark + "," + scp);
  writer.Write("b", 1);
  writer.Write("a", 2);
  EXPECT_EQ(writer.Close(), 2);
  EXPECT_EQ(dir_.Read("ark"), "b \0B\x04\x01\0\0\0a \0B\x04\x02\0\0\0"s);
  EXPECT_EQ(dir_.Read("scp"), "b " + ark + ":2\na " + ark + ":11\n");
  EXPECT_EQ(Listed("scp:sort " + scp + " |"), "a=2 b=1 ");
  EXPECT_EQ(RandomAccessTableReader<int32>("scp:" + scp).Value("a"), 2);
}

TEST_F(TableTest, WritesWhereAScriptSays) {
  const std::string line = "a " + dir_.Path("a.txt");
  TableWriter<int32> strict(Table("scp,t", line));
  strict.Write("a", 5);
  EXPECT_EQ(dir_.Read("a.txt"), "5 \n");
  KALDI_EXPECT_ERROR(strict.Write("b", 6), "where to write b");
  EXPECT_NO_THROW(TableWriter<int32>(Table("scp,p", line)).Write("b", 6));
}

TEST_F(TableTest, ReadsTextAsPeopleSaveIt) {
  EXPECT_EQ(Listed(Table("ark",
                         "\xEF\xBB\xBF"
                         "a\t1 \r\n\r\n  b  2")),
            "a=1 b=2 ");
  const std::string path = dir_.Write("with space", "3");
  EXPECT_EQ(Listed(Table("scp",
                         "\xEF\xBB\xBF"
                         "a\t" +
                             path + " \r\n\nb echo 4 |")),
            "a=3 b=4 ");
}

TEST_F(TableTest, ReadsJoinedFilesAndOldLineEndings) {
  const std::string mark = "\xEF\xBB\xBF";
  EXPECT_EQ(Listed(Table("ark", mark + "\r\na 1\n" + mark + "b 2\rc\r 3\r")),
            "a=1 b=2 c=3 ");
  EXPECT_EQ(Listed(Table("scp", "a echo 1 |\r" + mark + "b echo 2 |\r")),
            "a=1 b=2 ");
  EXPECT_EQ(ReadKaldiObject<int32>(dir_.Write("single", mark + "5")), 5);
  EXPECT_EQ(ReadTable<std::string>(Table("ark", "a \uff21")).Value(), "\uff21");
}

TEST_F(TableTest, SaysWhenTextIsUtf16) {
  for (const char *kind : {"ark", "scp"}) {
    const std::string table = Table(kind,
                                    "\xFF\xFE"
                                    "a\0 \0"s);
    KALDI_EXPECT_ERROR(Listed(table), table.substr(4) + ": The text is UTF-16");
  }
}

TEST_F(TableTest, ErrorsNameTheTableAndKey) {
  KALDI_EXPECT_ERROR(Listed(Table("ark", "a 1\nb \0B\x04\x01"s)),
                     "entry b of " + dir_.Path("table1"));
  KALDI_EXPECT_ERROR(Listed(Table("ark,bg", "a 1\nb x\n")), "entry b");
  KALDI_EXPECT_ERROR(Listed(Table("scp", "a absent\n")), "Entry a");
  KALDI_EXPECT_ERROR(Listed(Table("scp", "\na\n")), "Line 2");
  KALDI_EXPECT_ERROR(Listed(Table("scp", "a " + dir_.Path("table1:99"))),
                     "past the end");
  KALDI_EXPECT_ERROR(Listed("ark:echo a 1; false |"), "status 1");
  KALDI_EXPECT_ERROR(Listed("a.ark"), "not a table");
}

TEST_F(TableTest, PermissiveTablesSkipWhatIsUnreadable) {
  EXPECT_EQ(Listed(Table("ark,p", "a 1\nb x\nc 3\n")), "a=1 ");
  const std::string script = Table("scp,p", "a false |\nb echo 2 |\n");
  EXPECT_EQ(Listed(script), "b=2 ");
  EXPECT_FALSE(RandomAccessTableReader<int32>(script).HasKey("a"));
}

TEST_F(TableTest, ABackgroundReaderMayBeAbandoned) {
  EXPECT_EQ(ReadTable<int32>("ark,bg:yes a 1 |").Value(), 1);
}

TEST_F(TableTest, LooksUpInAnyOrderAndThroughAMap) {
  RandomAccessTableReader<int32> reader(Table("ark", "y 1\nx 2\n"),
                                        Table("ark", "u x\nv y\nw z\n"));
  EXPECT_EQ(reader.Value("u"), 2);
  EXPECT_EQ(reader.Value("v"), 1);
  EXPECT_FALSE(reader.HasKey("w"));
  KALDI_EXPECT_ERROR(reader.Value("w"), "no entry for z");
}

TEST_F(TableTest, ASortedArchiveIsReadNoFurtherThanNeeded) {
  RandomAccessTableReader<int32> reader(
      Table("ark,s", "a 1\nc 3\nd corrupt\n"));
  EXPECT_FALSE(reader.HasKey("b"));
  EXPECT_EQ(reader.Value("a"), 1);
}

TEST_F(TableTest, BrokenPromisesAreErrors) {
  const auto ask = [&](const char *kind, const char *contents,
                       const std::string &keys) {
    RandomAccessTableReader<int32> reader(Table(kind, contents));
    for (const char key : keys) reader.Value({key});
  };
  KALDI_EXPECT_ERROR(ask("ark,s", "b 1\na 2\nc 3\n", "c"), "'s' modifier");
  KALDI_EXPECT_ERROR(ask("ark,s,cs", "a 1\nb 2\n", "ba"), "'cs' modifier");
  KALDI_EXPECT_ERROR(ask("ark,o", "a 1\nb 2\n", "aba"), "'o' modifier");
  KALDI_EXPECT_ERROR(ask("ark", "a 1\na 2\nb 3\n", "b"), "key a twice");
  KALDI_EXPECT_ERROR(ask("scp", "a x\na y\n", ""), "key a twice");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
