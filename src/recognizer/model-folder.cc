#include "recognizer/model-folder.h"

#include <fstream>

#include "device/cu-device.h"
#include "hmm/hmm-utils.h"
#include "nnet3am/chain-defaults.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The first that exists, or else empty.
std::string Find(const std::string &folder,
                 std::initializer_list<const char *> names) {
  for (const char *name : names)
    if (std::ifstream(folder + '/' + name)) return folder + '/' + name;
  return "";
}

std::string Require(const std::string &folder,
                    std::initializer_list<const char *> names) {
  std::string path = Find(folder, names);
  if (path.empty())
    KALDI_ERR
        << folder << " has no " << *names.begin()
        << "; give a folder that steps/online/nnet3/prepare_online_decoding.sh "
           "--graph has made.";
  return path;
}

}  // namespace

ModelFolder::ModelFolder(const std::string &folder, const ModelFlags &flags) {
  // So that no name is taken for a command.
  const std::string path =
      !folder.empty() && folder[0] == '/' ? folder : "./" + folder;
  ParseOptions parser("");
  config.Register(&parser);
  bool tensor_cores = false, tf32_compute = false;
  RegisterTensorFloat32Flags(&parser, &tensor_cores, &tf32_compute);
  if (std::string factor;
      std::ifstream(path + "/frame_subsampling_factor") >> factor)
    parser.Set("frame-subsampling-factor", factor);
  parser.ReadConfigFile(Require(path, {"conf/online.conf"}));
  for (const auto &[name, value] : flags.given) parser.Set(name, value);
  if (config.compute_opts.frame_subsampling_factor > 1 &&
      !parser.WasGiven("acoustic-scale"))
    parser.Set("acoustic-scale", "1");
  config.CheckAndFixConfigs();
  const auto if_given = [&](const char *flag, bool value) {
    return parser.WasGiven(flag) ? std::optional(value) : std::nullopt;
  };
  precision =
      DecodingPrecision(if_given("cuda-use-tensor-cores", tensor_cores),
                        if_given("cuda-use-tf32-compute", tf32_compute));

  models.emplace(OnlineNnet2FeaturePipelineInfo(config.feature_opts, path),
                 Require(path, {"final.mdl"}));
  nnet3::WarnOfChainDefaults(parser, models->acoustic, folder + "/final.mdl");
  files.hclg = Require(path, {"HCLG.fst", "graph/HCLG.fst"});
  symbols = SymbolMap(Require(path, {"words.txt", "graph/words.txt"}));
  postprocessing.word_boundary_rxfilename =
      Find(path, {"word_boundary.int", "phones/word_boundary.int",
                  "graph/word_boundary.int", "graph/phones/word_boundary.int"});
  postprocessing.mbr_options.decode_mbr = false;
}

}  // namespace cortado
}  // namespace kaldi
