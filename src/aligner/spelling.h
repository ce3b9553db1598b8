// Words as people write them, in UTF-8.

#pragma once

#include <string>
#include <vector>

namespace kaldi {
inline namespace cortado {

// All that white space separates. Throws, naming the file, unless it is UTF-8
// with at least one word.
std::vector<std::string> ReadTranscriptWords(const std::string &rxfilename);

// The same for all cases, and all forms of the apostrophe. Empty unless `word`
// is UTF-8.
std::wstring Folded(const std::string &word);

// `word` with less and less of the punctuation around it, as both "U.S." and
// "'tis" may be in a lexicon.
std::vector<std::wstring> Trimmings(const std::wstring &word);
// What its punctuation separates, but for apostrophes.
std::vector<std::wstring> PartsOfCompound(const std::wstring &word);

}  // namespace cortado
}  // namespace kaldi
