
#include "hmm/convert-alignment.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Carries alignments over to a model with another tree, topology or frame rate.

Usage: convert-ali [options] <old-model> <new-model> <new-tree> \
         <alignments-rspecifier> <alignments-wspecifier>
 e.g.: convert-ali mono/final.mdl tri1/1.mdl tri1/tree ark:old.ali \
         ark:new.ali
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TransitionModel old_model, new_model;
    ContextDependency tree;
    AlignmentConverter converter{old_model, new_model, tree};
    std::string phone_map;
    ParseOptions po(kUsage);
    po.Register("frame-subsampling-factor", &converter.subsampling,
                "Old frames for each new one");
    po.Register("repeat-frames", &converter.repeat_frames,
                "Keep the length, by interleaving the subsampled alignments");
    po.Register("reorder", &converter.reorder,
                "Put self-loops after the forward transitions");
    po.Register("phone-map", &phone_map, "File of old and new phone ids");
    const auto [old_file, new_file, tree_file, from, to] =
        po.Positional<5>(argc, argv);
    ReadKaldiObject(old_file, &old_model);
    ReadKaldiObject(new_file, &new_model);
    ReadKaldiObject(tree_file, &tree);
    converter.phone_map = PhoneMap(phone_map);
    TableWriter<std::vector<int32>> writer(to);
    Rng rng;
    int64 num_failed = 0;
    for (const auto &entry : ReadTable<std::vector<int32>>(from)) {
      if (const auto converted = WithEntryContext(
              "Alignment", entry.first, from,
              [&] { return converter.Convert(entry.second, &rng); })) {
        writer.Write(entry.first, *converted);
      } else {
        KALDI_WARN
            << "Could not convert alignment for key " << entry.first
            << ": its phones are incomplete, or too many for its frames.";
        ++num_failed;
      }
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Succeeded converting alignments for " << num_done
              << " files, failed for " << num_failed;
    return num_done > 0 ? 0 : 1;
  });
}
