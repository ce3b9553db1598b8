#include "cudapipeline/result-writer.h"

#include "lat/ctm.h"
#include "util/parse-options.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

void ResultWriterOptions::Register(OptionsItf *options) {
  determinize.RegisterForDecoder(options);
  options->Register("determinize-lattice", &determinize_lattice,
                    "Keep only the best path of each word sequence");
  options->Register("write-lattice", &write_lattice,
                    "If false, lattices are made but not written, for timing");
  options->Register("word-symbol-table", &word_symbol_table,
                    "words.txt, so that CTM has words in place of their ids");
  options->Register(
      "lattice-postprocessor-rxfilename", &postprocessor_config,
      "A config file that scales and word-aligns lattices; needed for CTM");
}

ResultWriter::ResultWriter(const ResultWriterOptions &options,
                           const RecognizerModels &models,
                           const BatchDecoderOptions &decoder,
                           const std::string &destination)
    : options_(options),
      lattice_beam_(decoder.search.lattice_beam),
      frame_shift_(models.features.FrameShiftInSeconds() *
                   static_cast<float>(decoder.chunks.frame_subsampling_factor)),
      symbols_(options.word_symbol_table) {
  if (!options.postprocessor_config.empty()) {
    LatticePostprocessorConfig config;
    ReadConfigFromFile(options.postprocessor_config, &config);
    postprocessor_.emplace(config, models.transitions);
  }
  if (ParseWspecifier(destination)) {
    lattices_.emplace(options.write_lattice ? destination : "");
  } else if (postprocessor_) {
    ctm_.emplace(destination, Output::kAsWritten);
  } else {
    KALDI_ERR << "For lattices, write ark:" << destination
              << ". For CTM, give --lattice-postprocessor-rxfilename a file "
                 "with the line "
                 "--word-boundary-rxfilename=LANG/phones/word_boundary.int";
  }
}

void ResultWriter::Determinize(const std::string &key, const RawLattice &raw,
                               FlatLattice *lattice) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (idle_determinizers_.empty())
    idle_determinizers_.push_back(
        std::make_unique<LatticeDeterminizer>(options_.determinize));
  std::unique_ptr<LatticeDeterminizer> determinizer =
      std::move(idle_determinizers_.back());
  idle_determinizers_.pop_back();
  lock.unlock();
  const float beam = determinizer->Determinize(raw, lattice_beam_, lattice);
  if (beam < lattice_beam_)
    KALDI_WARN << "The lattice beam was narrowed to " << beam << " for " << key
               << " to stay within --max-mem.";
  lock.lock();
  idle_determinizers_.push_back(std::move(determinizer));
}

ResultWriter::Finished ResultWriter::Finish(const std::string &key,
                                            const SearchResult &result) {
  Finished finished;
  switch (result.status) {
    case SearchChannel::Status::kOpen:
      finished.problem = "it is shorter than one frame";
      break;
    case SearchChannel::Status::kNoPath:
      finished.problem = "no path through the graph is as long as it";
      break;
    case SearchChannel::Status::kBadScore:
      finished.problem =
          "a score was NaN or infinite; check the audio and the model";
      break;
    case SearchChannel::Status::kFinished:
      break;
  }
  if (finished.problem != nullptr) return finished;
  finished.is_partial = !result.reached_final;
  if (options_.determinize_lattice) {
    Determinize(key, result.lattice, &finished.lattice);
  } else {
    finished.lattice = ToFlatLattice(result.lattice);
  }
  if (postprocessor_) postprocessor_->Apply(key, &finished.lattice);
  if (!ctm_) return finished;
  const MinimumBayesRisk best = postprocessor_->BestWords(finished.lattice);
  CtmFormat format{frame_shift_};
  format.channel = "0 ";  // as Kaldi's batched decoder writes it
  format.FitTimeDigits();
  for (size_t i = 0; i < best.GetOneBest().size(); ++i) {
    const int32 word = best.GetOneBest()[i];
    finished.ctm +=
        CtmLine(format, key, best.GetOneBestTimes()[i],
                symbols_.Empty() ? std::to_string(word) : symbols_.Symbol(word),
                best.GetOneBestConfidences()[i]);
  }
  return finished;
}

void ResultWriter::Write(const std::string &key, const Finished &finished) {
  if (finished.problem != nullptr) {
    KALDI_WARN << "Not producing output for utterance " << key << " since "
               << finished.problem << '.';
    ++num_failed_;
    return;
  }
  if (finished.is_partial)
    KALDI_VLOG(1) << "Utterance " << key << " reached no final state.";
  if (ctm_) {
    ctm_->Stream() << finished.ctm;
  } else {
    lattices_->Write(key, finished.lattice);
  }
  ++num_done_;
}

int ResultWriter::Close() {
  if (ctm_) {
    ctm_->Close();
  } else {
    lattices_->Close();
  }
  KALDI_LOG << "Decoded " << num_done_ << " utterances, " << num_failed_
            << " with errors.";
  return num_done_ > 0 ? 0 : 1;
}

}  // namespace cortado
}  // namespace kaldi
