// What a client may ask of the model. Each function throws a Refusal otherwise,
// which names the value by `name`.

#pragma once

#include <string>
#include <vector>

#include "recognizer/recognizer.h"

namespace kaldi {
inline namespace cortado {

void CheckWholeNumber(const std::string &name, double value, int32 lowest,
                      int32 highest);
void CheckClientRate(const std::string &name, double rate);
void CheckNumAlternatives(const std::string &name, double count);
// An empty phrase counts as a word.
void CheckPhraseWords(const std::string &name,
                      const std::vector<std::string> &phrases,
                      size_t most_words);
// Unless it has one already. It never waits.
void TakeChannel(Recognizer *recognizer);

}  // namespace cortado
}  // namespace kaldi
