#include <cstdio>
#include <filesystem>
#include <limits>

#include "base/log-handler.h"
#include "base/number-text.h"
#include "device/gpu-program.h"
#include "recognizer/transcribe-files.h"
#include "recognizer/transcript-formats.h"
#include "recognizer/word-lists.h"
#include "util/kaldi-io.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace kaldi {
namespace {

constexpr char kUsage[] = R"(
Prints the words of recordings, one line for each, in order. A file may be WAV,
FLAC, Ogg, MP3, M4A, WebM or a video, at any sample rate; a folder of such
files; or - for standard input. A file that cannot be read is named and gets an
empty line, and the exit status is then 1.

The main options are --format, --output-dir, --channel, --boosts, --phrases,
--alternatives, --lm-weight and --use-gpu. The others override the settings of
the model's folder.

Usage: cortado-transcribe [options] <model-dir> <file>...
 e.g.: cortado-transcribe exp/model interview.m4a
       cortado-transcribe --format=srt --output-dir=subtitles exp/model videos
)";

struct Flags {
  void Register(OptionsItf *options) {
    options->Register("format", &format,
                      "text, json (an object on each line), srt, vtt or ctm");
    options->Register("output-dir", &output_dir,
                      "Write a file for each recording here, named after it");
    options->Register("channel", &channel,
                      "A number from 0, mix, or first, which warns of others");
    options->Register("alternatives", &alternatives,
                      "Give up to so many texts of each segment, in JSON");
    options->Register("lm-weight", &lm_weight,
                      "Scales the graph's costs in choosing the words; "
                      "without it, the model's own scale holds");
    options->Register("phrases", &phrases,
                      "Recognise only the words of this file, which has a "
                      "phrase on each line; needs a lookahead graph");
    options->Register("boosts", &boosts,
                      "Favour the words of this file, which has a word and "
                      "perhaps an amount on each line");
  }

  std::string format = "text", output_dir, channel = "mix", phrases, boosts;
  int32 alternatives = 0;
  float lm_weight = 1;
};

// Each on one line, whatever the names in it.
void LogOnlyFaults(int severity, const std::string &message) {
  if (severity < kLogInfo)
    std::fprintf(stderr, "%s (%s) %s\n",
                 severity == kLogError ? "ERROR" : "WARNING",
                 GetProgramName().c_str(), Printable(message).c_str());
}

int32 ParseChannel(const std::string &text) {
  if (text == "mix") return kMixOfChannels;
  if (text == "first") return TranscriptionJob::kFirstChannel;
  int32 channel = 0;
  if (!ParseNumber(text, &channel) || channel < 0)
    KALDI_ERR << "--channel must be mix, first or a number from 0, not "
              << Quoted(text) << ".";
  return channel;
}

TranscriptionJob JobOf(const Flags &flags, const ParseOptions &po) {
  if (flags.alternatives != 0 && flags.format != "json")
    KALDI_ERR << "Only JSON holds --alternatives; add --format=json.";
  TranscriptionJob job;
  job.channel = ParseChannel(flags.channel);
  job.options.wants_partials = false;
  job.options.max_alternatives = flags.alternatives;
  if (po.WasGiven("lm-weight")) job.options.lm_weight = flags.lm_weight;
  if (po.WasGiven("phrases")) job.options.phrases = ReadPhrases(flags.phrases);
  if (po.WasGiven("boosts")) job.options.boosts = ReadBoosts(flags.boosts);
  return job;
}

// Once, so that a bad option does not fail every file.
void CheckOptions(const std::shared_ptr<RecognizerModel> &model,
                  const RecognizerOptions &options) {
  if (!options.phrases.empty() && !model->TakesPhrases())
    KALDI_ERR << "--phrases needs a lookahead graph, which this model lacks; "
                 "favour the words with --boosts instead.";
  const Recognizer trial(model, options);
  std::string unknown;
  for (const std::string &word : trial.UnknownWords()) unknown += ' ' + word;
  if (!unknown.empty())
    KALDI_WARN << "The model lacks these words of --phrases or --boosts, so "
                  "they are left out; check their spelling and case:"
               << unknown;
}

void MakeFolder(const std::filesystem::path &folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    KALDI_ERR << "Cannot make the folder " << folder.native() << ": "
              << error.message() << "; give another --output-dir.";
}

void WriteFile(const std::string &path, const std::string &text) {
  // An absolute path is never taken for a command or a table.
  const std::filesystem::path file = std::filesystem::absolute(path);
  MakeFolder(file.parent_path());
  WriteTo(file, [&](std::ostream &os) { os << text; });
}

int Transcribe(int argc, char **argv) {
  ParseOptions po(kUsage);
  Flags flags;
  flags.Register(&po);
  const ModelCommandLine model_flags(&po, {{"reset-on-endpoint", "true"}});
  GpuProgram gpu(&po, "optional");
  po.Set("print-args", "false");
  MoveFlagsFirst(argc, argv);
  const std::vector<std::string> arguments =
      po.Arguments(argc, argv, 2, std::numeric_limits<int>::max());
  if (GetVerboseLevel() <= 0) SetLogHandler(LogOnlyFaults);

  const TranscriptFormat &format = TranscriptFormat::Named(flags.format);
  const TranscriptionJob job = JobOf(flags, po);
  const std::vector<AudioFile> files =
      FindAudioFiles({arguments.begin() + 1, arguments.end()});
  const std::string &output_dir = flags.output_dir;
  if (!output_dir.empty())
    CheckOutputPaths(files, output_dir, format.extension,
                     {flags.phrases, flags.boosts});
  else if (files.size() > 1 && !format.can_be_joined)
    KALDI_ERR << "Subtitles of " << files.size()
              << " recordings need a file each; add --output-dir=FOLDER.";

  const auto model =
      RecognizerModel::Load(arguments[0], model_flags.Flags(), &gpu);
  CheckOptions(model, job.options);
  if (!output_dir.empty()) MakeFolder(output_dir);
  Output output("-");
  int status = 0;
  TranscribeFiles(model, files, job, [&](auto &file, auto &segments) {
    const std::string &error = segments.back().error;
    if (!error.empty()) {
      KALDI_LOG_AT(kLogError) << error;
      status = 1;
    }
    const std::string text = format.write(file.path, segments);
    if (output_dir.empty()) {
      if (!(output.Stream() << text << std::flush)) output.Close();
    } else if (error.empty()) {
      WriteFile(file.OutputPath(output_dir, format.extension), text);
    }
  });
  output.Close();
  return status;
}

}  // namespace
}  // namespace kaldi

int main(int argc, char **argv) {
  return kaldi::RunProgram([&] { return kaldi::Transcribe(argc, argv); });
}
