#include "server/client-limits.h"

#include <algorithm>
#include <cmath>

#include "server/refusal.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

void CheckWholeNumber(const std::string &name, double value, int32 lowest,
                      int32 highest) {
  if (!(value >= lowest && value <= highest) || value != std::floor(value))
    throw Refusal(Refusal::kBadRequest, name, " is ", value,
                  "; give a whole number from ", lowest, " to ", highest, ".");
}

// A high rate with no large factor in common with the model's needs a filter of
// megabytes, which would be made while a whole batch waits.
void CheckClientRate(const std::string &name, double rate) {
  constexpr int32 kLowest = 4000, kHighestOdd = 48000, kHighest = 384000,
                  kStep = 25;
  CheckWholeNumber(name, rate, kLowest, kHighest);
  if (rate > kHighestOdd && std::fmod(rate, kStep) != 0)
    throw Refusal(Refusal::kBadRequest, name, " is ", rate, "; above ",
                  kHighestOdd, ", give a multiple of ", kStep, ".");
}

void CheckNumAlternatives(const std::string &name, double count) {
  constexpr int32 kMost = 100;
  CheckWholeNumber(name, count, 0, kMost);
}

void CheckPhraseWords(const std::string &name,
                      const std::vector<std::string> &phrases,
                      size_t most_words) {
  size_t count = 0;
  for (const std::string &phrase : phrases)
    count += std::max<size_t>(1, Split(phrase).size());
  if (count > most_words)
    throw Refusal(Refusal::kTooLarge, name, " has ", count,
                  " words; the server takes ", most_words,
                  " (--max-phrase-words).");
}

void TakeChannel(Recognizer *recognizer) {
  if (!recognizer->Open())
    throw Refusal(Refusal::kFull,
                  "The server has no room for another stream (--num-channels, "
                  "or its memory); try again later.");
}

}  // namespace cortado
}  // namespace kaldi
