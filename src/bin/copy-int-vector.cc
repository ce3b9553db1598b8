#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Copies a list of integers, or a table of them such as alignments.

Usage: copy-int-vector [options] <vector-rspecifier> <vector-wspecifier>
   or: copy-int-vector [options] <vector-rxfilename> <vector-wxfilename>
 e.g.: copy-int-vector 'ark:gunzip -c ali.1.gz |' ark,t:-
)";

// In a file of its own a list has another format than in a table.
struct StandaloneList {
  void Read(std::istream &is, bool binary) {
    ReadIntegerVector(is, binary, &values);
  }
  void Write(std::ostream &os, bool binary) const {
    WriteIntegerVector(os, binary, values);
  }
  std::vector<int32> values;
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write a single file in binary");
    const auto [from, to] = po.Positional<2>(argc, argv);

    const auto keep = [](const auto * /*list*/) {};
    const int64 count =
        ParseRspecifier(from)
            ? CopyObjects<std::vector<int32>>(from, to, binary, keep)
            : CopyObjects<StandaloneList>(from, to, binary, keep);
    KALDI_LOG << "Copied " << count << " vectors of int32.";
    return count > 0 ? 0 : 1;
  });
}
