#pragma once

#include "recognizer/recognizer.h"

namespace kaldi {
inline namespace cortado {

// A recogniser's options, checked, and in the form that the pipeline takes.
struct RecognizerSettings : StreamSettings {
  // `graph` is the model's if that is a lookahead graph, and else null. What is
  // unchanged from `earlier`, which may be null, is not made again.
  RecognizerSettings(const RecognizerModel &model, const LookaheadFst *graph,
                     RecognizerOptions wanted,
                     const RecognizerSettings *earlier);

  RecognizerOptions options;
  std::vector<std::string> unknown_words;
};

// Throws unless a recogniser takes audio at this rate; 0 is the model's.
void CheckSampleRate(float rate);

}  // namespace cortado
}  // namespace kaldi
