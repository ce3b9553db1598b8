#include "recognizer/recognizer-settings.h"

#include <cmath>
#include <set>

#include "base/number-text.h"
#include "cudapipeline/lookahead-search.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr float kLargestWeight = 100;
constexpr int32 kMostAlternatives = 1000;

void CheckRanges(const RecognizerOptions &options) {
  CheckSampleRate(options.sample_rate);
  if (const float weight = options.lm_weight.value_or(1);
      !(weight >= 0 && weight <= kLargestWeight))
    KALDI_ERR << "The LM weight is " << weight << "; give from 0 to "
              << kLargestWeight << ", usually about 1.";
  if (options.max_alternatives < 0 ||
      options.max_alternatives > kMostAlternatives)
    KALDI_ERR << "Cannot give " << options.max_alternatives
              << " alternatives; ask for 0 to " << kMostAlternatives << ".";
  for (const auto &[word, boost] : options.boosts)
    if (!(std::abs(boost) <= kLargestWeight))
      KALDI_ERR << "The boost of " << Quoted(word) << " is " << boost
                << "; give from " << -kLargestWeight << " to " << kLargestWeight
                << ", usually 1 to 3.";
}

std::shared_ptr<const WordBoosts> BoostsOf(const RecognizerModel &model,
                                           const RecognizerOptions &options,
                                           std::set<std::string> *unknown) {
  std::vector<std::pair<int32, float>> boosts;
  for (const auto &[word, boost] : options.boosts) {
    if (const int32 id = model.FindWord(word); id > 0) {
      boosts.emplace_back(id, boost);
    } else {
      unknown->insert(word);
    }
  }
  return boosts.empty() ? nullptr : std::make_shared<WordBoosts>(boosts);
}

std::shared_ptr<LazyGraphPool> GraphOf(const RecognizerModel &model,
                                       const LookaheadFst *graph,
                                       const RecognizerOptions &options,
                                       std::set<std::string> *unknown) {
  if (options.phrases.empty()) return nullptr;
  if (!graph)
    KALDI_ERR << "A phrase list needs a lookahead graph, but "
              << "this model's is a static HCLG.fst; boost the words instead, "
                 "or make a graph with utils/mkgraph_lookahead.sh.";
  std::vector<std::vector<int32>> phrases;
  for (const std::string &phrase : options.phrases) {
    std::vector<int32> ids;
    for (const std::string &word : Split(phrase)) {
      const int32 id = model.FindWord(word);
      const bool is_mark = word == "#0" || word == "<s>" || word == "</s>";
      if (id > 0 && !is_mark && graph->HasWord(id)) {
        ids.push_back(id);
      } else {
        unknown->insert(word);
      }
    }
    if (!ids.empty()) phrases.push_back(std::move(ids));
  }
  if (phrases.empty())
    KALDI_ERR << "The model knows no word of the phrase list, which begins "
              << Quoted(options.phrases[0])
              << "; spell them as its transcripts do, capitals included.";
  // Each stream has its own.
  constexpr size_t kCacheBytes = size_t{8} << 20;
  return std::make_shared<LazyGraphPool>(graph->WithPhrases(phrases),
                                         model.Folder().models->transitions, 1,
                                         kCacheBytes);
}

}  // namespace

void CheckSampleRate(float rate) {
  constexpr int32 kLowest = 1000, kHighest = 768000;
  if (rate != 0 &&
      !(rate >= kLowest && rate <= kHighest && rate == std::floor(rate)))
    KALDI_ERR << "The sample rate is " << rate
              << " Hz; give a whole number from " << kLowest << " to "
              << kHighest << ".";
}

RecognizerSettings::RecognizerSettings(const RecognizerModel &model,
                                       const LookaheadFst *graph,
                                       RecognizerOptions wanted,
                                       const RecognizerSettings *earlier)
    : options(std::move(wanted)) {
  CheckRanges(options);
  reset_on_endpoint = options.reset_on_endpoint;
  endpoint_rules = options.endpoint_rules;
  if (earlier && earlier->options.phrases == options.phrases &&
      earlier->options.boosts == options.boosts) {
    boosts = earlier->boosts;
    graphs = earlier->graphs;
    unknown_words = earlier->unknown_words;
    return;
  }
  std::set<std::string> unknown;
  boosts = BoostsOf(model, options, &unknown);
  graphs = GraphOf(model, graph, options, &unknown);
  unknown_words.assign(unknown.begin(), unknown.end());
}

void SetPhrasesOrBoosts(const RecognizerModel &model,
                        std::vector<std::string> phrases,
                        RecognizerOptions *options) {
  if (model.TakesPhrases() || phrases.empty()) {
    options->phrases = std::move(phrases);
    return;
  }
  static std::once_flag warned;
  std::call_once(warned, [] {
    KALDI_WARN << "A phrase list restricts only a lookahead graph. This model "
                  "has a static one, so the list's words are boosted instead.";
  });
  // First, so that a boost that was asked for overrides it.
  std::vector<std::pair<std::string, float>> boosts;
  for (const std::string &phrase : phrases)
    for (const std::string &word : Split(phrase))
      boosts.emplace_back(word, kDefaultBoost);
  options->boosts.insert(options->boosts.begin(), boosts.begin(), boosts.end());
}

}  // namespace cortado
}  // namespace kaldi
