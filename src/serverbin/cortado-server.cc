#include <cstdlib>

#include "device/gpu-program.h"
#include "recognizer/model-flags.h"
#include "server/server.h"
#include "util/command-policy.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Serves a model on one port: Vosk's websocket protocol, OpenAI's
/v1/audio/transcriptions, /metrics, /healthz, and a page to try it at /.
The VOSK_* variables of Vosk's server give the defaults. See docs/server.md.

Usage: cortado-server [options] <model-dir>
 e.g.: cortado-server --port=2700 exp/model
       curl -F file=@speech.wav http://127.0.0.1:2700/v1/audio/transcriptions
)";

std::string Variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

void ReadVoskVariables(ParseOptions *po) {
  constexpr std::pair<const char *, const char *> kFlags[] = {
      {"VOSK_SERVER_INTERFACE", "host"},
      {"VOSK_SERVER_PORT", "port"},
      {"VOSK_SAMPLE_RATE", "sample-rate"},
      {"VOSK_ALTERNATIVES", "max-alternatives"},
      {"VOSK_SHOW_WORDS", "show-words"}};
  for (const auto &[variable, flag] : kFlags) {
    try {
      if (!Variable(variable).empty()) po->Set(flag, Variable(variable));
    } catch (const KaldiFatalError &) {
      RethrowWithContext(variable);
    }
  }
  // This is the only value that Vosk's server takes for false.
  if (std::getenv("VOSK_SHOW_WORDS") && Variable("VOSK_SHOW_WORDS").empty())
    po->Set("show-words", "false");
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ServerOptions options;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "optional");
    const ModelCommandLine model_flags(
        &po, {{"reset-on-endpoint", "true"}, {"num-channels", "10000"}});
    options.Register(&po);
    ReadVoskVariables(&po);
    MoveFlagsFirst(argc, argv);
    const std::string usual_folder = Variable("VOSK_MODEL_PATH");
    const auto args = po.Arguments(argc, argv, usual_folder.empty() ? 1 : 0, 1);
    if (!Variable("VOSK_SPK_MODEL_PATH").empty())
      KALDI_ERR << "Speaker vectors are not supported; unset "
                   "VOSK_SPK_MODEL_PATH.";
    RunServer(options, [&] {
      auto model = RecognizerModel::Load(args.empty() ? usual_folder : args[0],
                                         model_flags.Flags(), &gpu);
      ForbidCommands();
      return model;
    });
    return 0;
  });
}
