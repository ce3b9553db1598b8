#include "recognizer/model-folder.h"

#include <filesystem>
#include <fstream>

#include "fstext/lookahead-writer.h"
#include "lm/const-arpa-writer.h"
#include "recognizer/recognizer.h"
#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/small-folder.h"
#include "testing/small-recognizer.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::string Heard(const SmallFolder &folder, const ModelFlags &flags = {}) {
  Rng rng(1);
  RecognizerOptions options;
  options.lm_weight = 1;
  options.max_alternatives = 1;
  Recognizer recognizer(
      RecognizerModel::Load(folder.Path(""), flags, RecognizerModel::kCpu),
      options);
  const std::vector<float> audio = RandomAudio(6000, &rng);
  return recognizer.Feed(audio, Ending::kStream)
      .segments[0]
      .alternatives[0]
      .text;
}

void ToVoskLayout(const SmallFolder &folder) {
  folder.Move("final.mdl", "am/final.mdl");
  folder.Move("HCLG.fst", "graph/HCLG.fst");
  folder.Move("words.txt", "graph/words.txt");
  folder.Move("word_boundary.int", "graph/phones/word_boundary.int");
  folder.Move("conf/online.conf", "conf/model.conf");
  std::filesystem::remove(folder.Path("frame_subsampling_factor"));
  folder.Write("conf/model.conf",
               "--min-active=200\n--max-active=7000\n--lattice-beam=4\n"
               "--determinize-max-delay=60\n--frame-subsampling-factor=3\n");
}

TEST(ModelFolderTest, EveryLayoutGivesTheSameWords) {
  const std::string expected = Heard(SmallFolder());
  ASSERT_GT(expected.size(), 40u);

  const SmallFolder moved;
  moved.Write("conf/online.conf",
              "--mfcc-config=/gone/exp/tdnn_online/conf/mfcc.conf\n"
              "--lattice-beam=3\n");
  for (const std::string name : {"HCLG.fst", "words.txt"})
    moved.Move(name, "graph_small/" + name);
  EXPECT_EQ(Heard(moved), expected);

  const SmallFolder vosk, flat;
  ToVoskLayout(vosk);
  EXPECT_EQ(Heard(vosk), expected);
  flat.Move("conf/mfcc.conf", "mfcc.conf");
  std::filesystem::remove_all(flat.Path("conf"));
  EXPECT_EQ(Heard(flat, {{}, {{"lattice-beam", "3"}}}), expected);
}

TEST(ModelFolderTest, TheFolderOverridesDefaultsAndYieldsToFlags) {
  const SmallFolder folder;
  ParseOptions parser("");
  const ModelCommandLine line(&parser,
                              {{"lattice-beam", "9"}, {"max-active", "77"}});
  parser.Set("beam", "7.25");
  parser.Set("frames-per-chunk", "30");
  parser.Set("reset-on-endpoint", "true");
  const OnlinePipelineConfig config =
      ModelFolder(folder.Path(""), line.Flags()).config;
  EXPECT_EQ(config.decoder_opts.lattice_beam, 3);
  EXPECT_EQ(config.decoder_opts.max_active, 77);
  EXPECT_EQ(config.decoder_opts.default_beam, 7.25f);
  EXPECT_EQ(config.compute_opts.frames_per_chunk, 30);
  EXPECT_TRUE(config.reset_on_endpoint);
  EXPECT_EQ(config.compute_opts.acoustic_scale, 1);
  EXPECT_EQ(config.decoder_opts.endpointing_config.silence_phones, "1");
}

TEST(ModelFolderTest, RescoringTakesOneLanguageModelForTheOther) {
  const SmallFolder folder;
  ToVoskLayout(folder);
  const auto count_two = [&] {
    const std::string text = Heard(folder);
    return std::count(text.begin(), text.end(), 'w');
  };
  const int64 usual = count_two();
  // Every word costs 1 in the old, and all but "two" do in the new.
  FlatFst old_lm;
  old_lm.start = old_lm.AddState(0);
  for (int32 word = 2; word <= 6; ++word)
    old_lm.AddArcToLastState({word, word, 1, 0});
  std::filesystem::create_directory(folder.Path("rescore"));
  WriteFlatFst(old_lm, folder.Path("rescore/G.fst"));
  const auto write_new_lm = [&](const std::string &log_prob_of_two) {
    const std::string arpa = folder.Write(
        "lm.arpa", "\\data\\\nngram 1=7\n\\1-grams:\n-99 7\n0 8\n" +
                       log_prob_of_two +
                       " 2\n-0.4343 3\n-0.4343 4\n-0.4343 5\n-0.4343 6\n"
                       "\\end\\\n");
    const auto id_of = [](std::string_view word) {
      return std::optional(word[0] - '0');
    };
    std::ofstream carpa(folder.Path("rescore/G.carpa"));
    WriteConstArpa(ArpaModel(arpa, {id_of, 7, 8}, 0), -1, carpa);
  };
  write_new_lm("-0.4343");
  EXPECT_EQ(count_two(), usual);
  write_new_lm("-9");
  EXPECT_LT(count_two(), usual);
}

TEST(ModelFolderTest, SaysWhatItLookedFor) {
  const SmallFolder folder;
  const auto load = [&](const std::string &name,
                        const ModelFlags::List &flags = {}) {
    return ModelFolder(folder.Path(name), {{}, flags}).files.hclg;
  };
  KALDI_EXPECT_ERROR(load("absent"), "absent' as a folder: No such file");
  KALDI_EXPECT_ERROR(load("final.mdl"), "it is a file");
  KALDI_EXPECT_ERROR(load("conf"), "no am/final.mdl with conf/model.conf");
  folder.Move("HCLG.fst", "a/HCLG.fst");
  std::filesystem::copy(folder.Path("a"), folder.Path("b"));
  KALDI_EXPECT_ERROR(load(""), "choose one with --graph");
  KALDI_EXPECT_ERROR(load("", {{"graph", folder.Path("b")}}), "no words.txt");
  folder.Move("words.txt", "b/words.txt");
  EXPECT_EQ(load("", {{"graph", folder.Path("b")}}), folder.Path("b/HCLG.fst"));
  KALDI_EXPECT_ERROR(load("", {{"graph", folder.Path("conf")}}), "HCLr.fst");

  const SmallFolder lookahead(SmallFolder::kLookahead);
  FlatFst foreign = PhoneLoop();
  foreign.arcs[0].ilabel = 99;
  WriteLookaheadHcl(foreign, lookahead.Path("HCLr.fst"));
  KALDI_EXPECT_ERROR(Heard(lookahead), "HCLr.fst");

  const SmallFolder vosk;
  ToVoskLayout(vosk);
  vosk.Write("conf/pitch.conf", "--frame-shift=7");
  KALDI_EXPECT_ERROR(ModelFolder(vosk.Path(""), {}), "conf/pitch.conf");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
