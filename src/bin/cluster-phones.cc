
#include "tree/questions.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Groups phones by how they sound, and writes each group as a line, for
compile-questions. The phones of an input line stay together.

Usage: cluster-phones [options] <tree-stats> <phone-sets-in> \
         <phone-sets-out>
 e.g.: cluster-phones treeacc phones/sets.int questions.int
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ContextOptions context;
    std::string classes = "1";
    ParseOptions po(kUsage);
    context.Register(&po);
    po.Register("pdf-class-list", &classes,
                "The pdf classes to compare phones by, such as 0:1");
    po.RegisterUnsupported(
        "mode", std::string("questions"),
        "take the lines of the right size from the questions");
    po.RegisterUnsupported(
        "num-classes", -1,
        "take the lines of the right size from the questions");
    const auto [stats_file, from, to] = po.Positional<3>(argc, argv);
    context.Check();
    const auto stats = ReadKaldiObject<TreeStats>(stats_file);
    WriteIntegerLines(
        ClusterPhones(stats, ReadIntegerLines(from), context.central_position,
                      IntegerSet(classes, "--pdf-class-list")),
        to);
    return 0;
  });
}
