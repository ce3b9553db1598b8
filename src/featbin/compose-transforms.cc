
#include "transform/affine-transforms.h"
#include "util/entry-context.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-or-object.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the transform that applies B and then A. Each is a file or a table; if
either is a table, so is the output.

Usage: compose-transforms [options] <a-in> <b-in> <transform-out>
 e.g.: compose-transforms --b-is-affine=true ark:new.trans ark:old.trans \
         ark:trans.1
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool b_is_affine = false;
    std::string utt2spk;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("b-is-affine", &b_is_affine,
                "B's last column is an offset; this matters if A's is one too");
    po.Register("utt2spk", &utt2spk,
                "Table of each utterance's speaker, if A is by utterance and B "
                "by speaker");
    const auto [a_name, b_name, to] = po.Positional<3>(argc, argv);
    const bool a_is_table = ParseRspecifier(a_name).has_value();
    if (!a_is_table && !ParseRspecifier(b_name)) {
      const auto a = ReadKaldiObject<Matrix<float>>(a_name);
      WriteKaldiObject(
          ComposeTransforms(a, ReadKaldiObject<Matrix<float>>(b_name),
                            b_is_affine),
          to, binary);
      return 0;
    }
    const std::string &table = a_is_table ? a_name : b_name;
    TableOrObject<Matrix<float>> others(a_is_table ? b_name : a_name, utt2spk);
    TableWriter<Matrix<float>> writer(to);
    for (const auto &entry : ReadTable<Matrix<float>>(table)) {
      const Matrix<float> *other = others.Find(entry.first);
      if (other == nullptr) {
        KALDI_WARN << "Skipping " << entry.first << ", which is not in "
                   << b_name;
        continue;
      }
      WithEntryContext("Key", entry.first, table, [&] {
        writer.Write(
            entry.first,
            a_is_table ? ComposeTransforms(entry.second, *other, b_is_affine)
                       : ComposeTransforms(*other, entry.second, b_is_affine));
      });
    }
    writer.Close();
    return 0;
  });
}
