#include "testing/small-folder.h"

#include <filesystem>

#include "fstext/lookahead-writer.h"
#include "testing/lattice-samples.h"
#include "testing/nnet-text.h"
#include "testing/small-recognizer.h"

namespace kaldi {
inline namespace cortado {

SmallFolder::SmallFolder(Graph graph) {
  nnet3::WriteAcousticModel(ChainTransitionModel(6),
                            nnet3::AmNnetSimple(nnet3::NnetFromConfig(R"(
input-node name=input dim=9
component name=unit type=NormalizeComponent dim=8 target-rms=1
component name=b type=TdnnComponent input-dim=8 output-dim=12 time-offsets=-3,0,6 param-stddev=0.5 bias-stddev=0
dim-range-node name=shape input-node=input dim-offset=1 dim=8
component-node name=unit component=unit input=Sum(shape, Scale(-1, Offset(shape, -3)))
component-node name=b component=b input=unit
output-node name=output input=b
)")),
                            Path("final.mdl"), true);
  std::filesystem::create_directory(Path("conf"));
  Write("conf/mfcc.conf",
        "--sample-frequency=2000\n--num-mel-bins=9\n--num-ceps=9\n");
  Write("conf/online.conf",
        "--mfcc-config=conf/mfcc.conf\n--lattice-beam=3\n"
        "--frames-per-chunk=20\n--endpoint.rule5.min-utterance-length=1.5\n");
  Write("frame_subsampling_factor", "3\n");
  Write("words.txt", "<eps> 0\ntwo 2\nthree 3\nfour 4\nfive 5\nsix 6\n");
  Write("word_boundary.int",
        "1 nonword\n2 singleton\n3 singleton\n4 singleton\n5 singleton\n"
        "6 singleton\n");
  if (graph == kStatic) {
    WriteFlatFst(PhoneLoop(), Path("HCLG.fst"));
    return;
  }
  const std::map<int32, int32> labels =
      WriteLookaheadHcl(PhoneLoop(), Path("HCLr.fst"));
  std::map<int32, int32> words;
  for (int32 word = 2; word <= 6; ++word) words[labels.at(word)] = word;
  FlatFst any_words;
  any_words.start = any_words.AddState(0);
  for (const auto &[label, word] : words)
    any_words.AddArcToLastState({label, word, 0, 0});
  WriteConstFst(any_words, Path("Gr.fst"));
  Write("disambig_tid.int", "100\n");
}

void SmallFolder::Move(const std::string &from, const std::string &to) const {
  std::filesystem::create_directories(
      std::filesystem::path(Path(to)).parent_path());
  std::filesystem::rename(Path(from), Path(to));
}

}  // namespace cortado
}  // namespace kaldi
