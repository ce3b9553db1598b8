// The text files of phrases and boosts. Blank lines are passed over. Both
// throw, naming the file and the line, if one is faulty or there is none.

#pragma once

#include <string>
#include <utility>
#include <vector>

namespace kaldi {
inline namespace cortado {

// A phrase on each line.
std::vector<std::string> ReadPhrases(const std::string &path);
// On each line a word, and its amount unless that is kDefaultBoost.
std::vector<std::pair<std::string, float>> ReadBoosts(const std::string &path);

}  // namespace cortado
}  // namespace kaldi
