#include <filesystem>

#include "aligner/spelling.h"
#include "aligner/text-aligner.h"
#include "cudamatrix/gpu-startup.h"
#include "device/gpu-program.h"
#include "feat/channel-mix.h"
#include "util/command-policy.h"
#include "util/kaldi-io.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Finds the times of a transcript's words and phones in a recording of any length.
Words that the lexicon lacks, or that were not said, are marked. The transcript
is plain UTF-8 text, and either input may be "-" for standard input.

Usage: cortado-align [options] <model-dir> <audio-in> <text-in>
 e.g.: cortado-align --format=textgrid exp/model talk.flac talk.txt >talk.TextGrid
)";

void Summarize(const AlignedText &text, const std::string &audio,
               const std::string &transcript) {
  size_t counts[3] = {};
  for (const AlignedWord &word : text.words) ++counts[word.status];
  if (counts[AlignedWord::kAligned] == 0)
    KALDI_ERR
        << "No word of " << transcript << " was found in " << audio
        << "; check that they belong together, and suit the model's language.";
  KALDI_LOG << "Aligned " << counts[AlignedWord::kAligned] << " of "
            << text.words.size() << " words; " << counts[AlignedWord::kUnknown]
            << " are not in the lexicon, and " << counts[AlignedWord::kNotFound]
            << " were not found in the audio.";
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    std::string format_name = "ctm", lexicon, channel_name = "mix";
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "optional");
    po.Register("format", &format_name, "ctm, phone-ctm, json or textgrid");
    po.Register("lexicon", &lexicon,
                "More pronunciations: a word and its phones on each line");
    po.Register("channel", &channel_name,
                "The channel to align, from 0, or mix");
    ModelFlags::List model_flags{{"graph", ""},
                                 {"frame-subsampling-factor", ""},
                                 {"acoustic-scale", ""}};
    for (auto &[name, value] : model_flags)
      po.Register(name, &value, "In place of the model folder's");
    po.Set("print-args", "false");
    ForbidCommands();
    MoveFlagsFirst(argc, argv);
    const std::vector<std::string> args = po.Arguments(argc, argv, 3, 3);
    const std::string &audio = args[1], &transcript = args[2];
    const AlignmentFormat format = FindAlignmentFormat(format_name);
    int32 channel = kMixOfChannels;
    if (channel_name != "mix" &&
        !(ParseNumber(channel_name, &channel) && channel >= 0))
      KALDI_ERR << "--channel must be a number from 0, or mix, not "
                << channel_name << '.';
    ModelFlags flags;
    for (const auto &flag : model_flags)
      if (!flag.second.empty()) flags.given.push_back(flag);

    std::vector<std::string> words;
    std::optional<TextAligner> aligner;
    const ComputeDevice device = SelectDeviceWhile(&gpu, [&] {
      words = ReadTranscriptWords(transcript);
      aligner.emplace(args[0], flags, lexicon);
    });
    const Stream stream = device.NewStream();
    AlignedText text;
    ReadFrom(audio, [&](std::istream &is) {
      text = aligner->Align(stream, device.precision, is, channel, words);
    });
    WriteTo("-", [&](std::ostream &os) {
      os << format(std::filesystem::path(audio).stem(), text);
    });
    Summarize(text, audio, transcript);
    return 0;
  });
}
