#include "lm/arpa-model.h"

#include <cmath>

#include "base/number-text.h"
#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

uint64 KeyOf(int32 history, int32 word) {
  return static_cast<uint64>(history) << 32 | static_cast<uint32>(word);
}

constexpr float kImpossible = -99;  // the format's stand-in for minus infinity

float NaturalLog(const std::string &base_ten) {
  float value = 0;
  if (!ParseNumber(base_ten, &value) || std::isnan(value) || value == INFINITY)
    KALDI_ERR << "Expected a log probability, but found " << Quoted(base_ten)
              << '.';
  return (std::isinf(value) ? kImpossible : value) * static_cast<float>(M_LN10);
}

// From "ngram ORDER=COUNT", with any spacing.
int64 ParseCount(std::string_view line, size_t expected_order) {
  const std::vector<std::string> fields = Split(line, " \t=");
  int64 count = 0;
  if (fields.size() != 3 || fields[0] != "ngram" ||
      fields[1] != std::to_string(expected_order) ||
      !ParseNumber(fields[2], &count) || count < 0)
    KALDI_ERR << "Expected 'ngram " << expected_order << "=COUNT', but found "
              << Quoted(line) << '.';
  return count;
}

}  // namespace

ArpaModel::ArpaModel(const std::string &rxfilename,
                     const Vocabulary &vocabulary, int32 max_warnings,
                     bool add_suffixes)
    : add_suffixes_(add_suffixes),
      sentence_start_(vocabulary.sentence_start),
      sentence_end_(vocabulary.sentence_end) {
  ReadFrom(rxfilename, [&](std::istream &is) {
    Parse(is, vocabulary, max_warnings);
    if (Child(kRoot, sentence_start_) == kNone)
      KALDI_ERR << "The model has no unigram for the start of a sentence, "
                   "usually <s>; add one.";
  });
}

int32 ArpaModel::Child(int32 history, int32 word) const {
  const auto found = children_.find(KeyOf(history, word));
  return found == children_.end() ? kNone : found->second;
}

void ArpaModel::Parse(std::istream &is, const Vocabulary &vocabulary,
                      int32 max_warnings) {
  LineReader lines(is);
  std::string line;
  do {
    if (!lines.Next(&line))
      KALDI_ERR
          << "There is no \\data\\ line; give an ARPA file, uncompressed.";
  } while (Trim(line) != "\\data\\");

  std::vector<int64> counts;
  int32 order = 0;
  int64 num_in_section = 0, num_skipped = 0;
  const auto take = [&](std::string_view text) {
    if (text[0] != '\\' && order == 0)
      return counts.push_back(ParseCount(text, counts.size() + 1));
    if (text[0] != '\\') {
      ++num_in_section;
      const std::string problem = Add(Split(text), order, vocabulary);
      if (!problem.empty() &&
          (num_skipped++ < max_warnings || max_warnings < 0))
        KALDI_WARN << "line " << lines.LineNumber() << " [" << text
                   << "] skipped: " << problem;
      return;
    }
    if (order > 0 && num_in_section != counts[order - 1])
      KALDI_WARN << "The header promises " << counts[order - 1] << ' ' << order
                 << "-grams, but there are " << num_in_section << '.';
    order_ = static_cast<int32>(counts.size());
    num_in_section = 0;
    ++order;
    const std::string expected =
        order > order_ ? "\\end\\" : '\\' + std::to_string(order) + "-grams:";
    if (text != expected)
      KALDI_ERR << "Expected " << expected << " but found " << Quoted(text)
                << '.';
  };
  while (order <= order_) {
    if (!lines.Next(&line))
      KALDI_ERR << "The file is cut short: it has no \\end\\ line.";
    try {
      if (!Trim(line).empty()) take(Trim(line));
    } catch (const KaldiFatalError &) {
      RethrowWithContext("Line " + std::to_string(lines.LineNumber()));
    }
  }
  while (lines.Next(&line))
    continue;  // a command behind a pipe must get to its end
  if (num_skipped > 0)
    KALDI_WARN << "Skipped " << num_skipped << " n-grams in all.";
}

std::string ArpaModel::Add(const std::vector<std::string> &fields, int32 order,
                           const Vocabulary &vocabulary) {
  const auto num_extra = static_cast<int32>(fields.size()) - 1 - order;
  if (num_extra != 0 && num_extra != 1)
    KALDI_ERR << "Expected a log probability, " << order
              << " words and perhaps a back-off weight.";
  const float log_prob = NaturalLog(fields[0]);
  const float log_backoff =
      num_extra == 1 && order < order_ ? NaturalLog(fields.back()) : 0.0f;
  int32 history = kRoot, word = 0;
  for (int32 i = 1; i <= order; ++i) {
    if (i > 1 && history != kNone) history = Child(history, word);
    const std::optional<int32> id = vocabulary.id_of(fields[i]);
    if (!id) return "word '" + fields[i] + "' not in symbol table";
    word = *id;
    if (word == 0)
      KALDI_ERR << Quoted(fields[i]) << " is epsilon, and cannot be a word.";
    if ((word == sentence_start_ && i > 1) ||
        (word == sentence_end_ && i < order))
      return "a sentence starts or ends inside it";
  }
  if (history == kNone) return "its history is not in the model";
  if (Child(history, word) != kNone) return "it is listed twice";
  if (add_suffixes_) SuffixOf(history, word);
  Append({history, word, log_prob, log_backoff, order, false});
  return "";
}

void ArpaModel::Append(const Ngram &ngram) {
  children_.emplace(KeyOf(ngram.history, ngram.word), ngrams_.size());
  ngrams_[ngram.history].has_children = true;
  ngrams_.push_back(ngram);
}

int32 ArpaModel::SuffixOf(int32 history, int32 word) {
  if (history == kRoot) return kRoot;
  const int32 shorter =
      SuffixOf(ngrams_[history].history, ngrams_[history].word);
  if (const int32 suffix = Child(shorter, word); suffix != kNone) return suffix;
  const int32 fallback = SuffixOf(shorter, word);
  const float log_prob =
      shorter == kRoot
          ? kImpossible * static_cast<float>(M_LN10)
          : ngrams_[shorter].log_backoff + ngrams_[fallback].log_prob;
  Append({shorter, word, log_prob, 0.0f, ngrams_[shorter].order + 1, false});
  return static_cast<int32>(ngrams_.size()) - 1;
}

}  // namespace cortado
}  // namespace kaldi
