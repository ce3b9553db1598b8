#include "cudapipeline/result-writer.h"

#include <cmath>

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
  RegisterFiles(options);
}

void ResultWriterOptions::RegisterFiles(OptionsItf *options) {
  options->Register("word-symbol-table", &word_symbol_table,
                    "words.txt, to write words in place of their ids");
  options->Register(
      "lattice-postprocessor-rxfilename", &postprocessor_config,
      "A config file that scales and word-aligns lattices; needed for CTM");
}

ResultWriter::ResultWriter(const ResultWriterOptions &options,
                           const RecognizerModels &models,
                           const BatchDecoderOptions &decoder,
                           const std::string &destination)
    : frame_shift_(
          models.FrameSeconds(decoder.chunks.frame_subsampling_factor)),
      finisher_(options.determinize_lattice, options.determinize,
                decoder.search.lattice_beam),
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

ResultWriter::Finished ResultWriter::Finish(const std::string &key,
                                            SearchResult result) {
  Finished finished;
  finished.piece = result.piece;
  finished.overlaps_previous = std::isfinite(result.place.words_from);
  if (result.is_segment) finished.segment_start = result.place.start;
  finished.problem = result.status == SearchChannel::Status::kOpen
                         ? "it is shorter than one frame"
                         : ProblemOf(result.status);
  if (!result.error.empty()) {
    finished.error = std::make_shared<std::string>(
        "of this: " +
        result.error.substr(0, result.error.find_last_not_of('.') + 1));
    finished.problem = finished.error->c_str();
  }
  if (finished.problem != nullptr) return finished;
  finished.is_partial = !result.reached_final;
  // Words are timed in all of a piece's lattice, since its part may end in one.
  if (result.piece && !ctm_)
    CropLattice(result.first_state, result.last_state, &result.lattice);
  finished.lattice = finisher_.Finish(key, result.lattice);
  if (result.piece && !ctm_) {
    TopSortAndTrim(&finished.lattice);
  } else if (result.piece && !result.piece->is_last) {
    postprocessor_->ApplyInSilence(
        &finished.lattice);  // its last word is cut off
  } else if (postprocessor_) {
    postprocessor_->Apply(key, &finished.lattice);
  }
  if (ctm_) AddWords(key, result.place, &finished);
  return finished;
}

void ResultWriter::AddWords(const std::string &key, const SegmentPlace &place,
                            Finished *finished) const {
  CtmFormat format = BatchedCtmFormat(static_cast<float>(frame_shift_));
  format.start_seconds = place.start;
  for (const SpokenWord &word :
       postprocessor_->TimedWords(std::exchange(finished->lattice, {}))) {
    const double middle =
        place.start + frame_shift_ * (word.begin + word.end) / 2;
    if (middle < place.words_from || middle >= place.words_until) continue;
    finished->word_times.emplace_back(middle,
                                      place.start + frame_shift_ * word.end);
    finished->ctm += CtmLine(format, key, {word.begin, word.end},
                             symbols_.Empty() ? std::to_string(word.word)
                                              : symbols_.Symbol(word.word),
                             word.confidence);
  }
}

std::string ResultWriter::NewWords(const Finished &finished) {
  if (!finished.overlaps_previous) last_word_end_ = 0;
  size_t first = 0;
  for (const auto &[middle, end] : finished.word_times) {
    if (middle < last_word_end_) first = finished.ctm.find('\n', first) + 1;
  }
  if (first < finished.ctm.size() && !finished.word_times.empty())
    last_word_end_ = finished.word_times.back().second;
  return finished.ctm.substr(first);
}

bool ResultWriter::Gather(const std::string &key, Finished *finished) {
  if (finished->piece->IsFirst()) {
    whole_ = {};
    piece_lattices_.clear();
  }
  if (!whole_.problem) whole_.problem = finished->problem;
  whole_.is_partial = finished->is_partial;
  whole_.ctm += finished->ctm;
  if (!ctm_) piece_lattices_.push_back(std::move(finished->lattice));
  if (!finished->piece->is_last) return false;
  *finished = std::exchange(whole_, {});
  if (ctm_ || finished->problem) return true;
  finished->lattice = ConcatenateLattices(std::exchange(piece_lattices_, {}));
  if (postprocessor_) postprocessor_->Apply(key, &finished->lattice);
  return true;
}

void ResultWriter::Write(const std::string &recording, Finished finished) {
  const std::string key = finished.segment_start
                              ? SegmentKey(recording, *finished.segment_start)
                              : recording;
  finished.ctm = NewWords(finished);
  if (finished.piece && !Gather(key, &finished)) return;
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
