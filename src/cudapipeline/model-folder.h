// A recogniser's files, as steps/online/nnet3/prepare_online_decoding.sh lays
// them out: final.mdl, conf/online.conf, and HCLG.fst, words.txt and perhaps
// word_boundary.int, either beside those or in graph/.

#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cudamatrix/compute-device.h"
#include "cudapipeline/online-config.h"
#include "fstext/symbol-map.h"
#include "lat/lattice-postprocessor.h"
#include "recognizer/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

struct ModelFolder {
  // `flags` are names and values of OnlinePipelineConfig's or of precision, and
  // come after online.conf. A file frame_subsampling_factor gives that flag's
  // default, and the acoustic scale's is 1 where frames are subsampled.
  ModelFolder(const std::string &folder,
              const std::vector<std::pair<std::string, std::string>> &flags);

  OnlinePipelineConfig config;
  MatmulPrecision precision;  // on a recent GPU
  std::optional<RecognizerModels> models;
  FlatFst graph;
  SymbolMap symbols;
  // Times the words of the best path.
  LatticePostprocessorConfig postprocessing;
};

}  // namespace cortado
}  // namespace kaldi
