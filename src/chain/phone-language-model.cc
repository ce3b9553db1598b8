#include "chain/phone-language-model.h"

#include <cmath>
#include <queue>

#include "fstext/fst-edits.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

namespace chain {
namespace {

using Counts = std::map<int32, int64>;

double Total(const Counts &counts) {
  int64 total = 0;
  for (const auto &entry : counts) total += entry.second;
  return static_cast<double>(total);
}

double LogLikelihood(const Counts &counts) {
  const double total = Total(counts);
  double sum = 0;
  for (const auto &entry : counts)
    sum += static_cast<double>(entry.second) *
           std::log(static_cast<double>(entry.second) / total);
  return sum;
}

Counts Sum(Counts a, const Counts &b) {
  for (const auto &[phone, count] : b) a[phone] += count;
  return a;
}

std::vector<int32> Shorter(const std::vector<int32> &history) {
  return {history.begin() + 1, history.end()};
}

}  // namespace

void PhoneLmOptions::Register(OptionsItf *options) {
  options->Register("ngram-order", &ngram_order, "The longest n-grams");
  options->Register("no-prune-ngram-order", &no_prune_ngram_order,
                    "N-grams up to this order are all kept");
  options->Register("num-extra-lm-states", &num_extra_lm_states,
                    "Longer histories to keep");
}

PhoneLmEstimator::PhoneLmEstimator(const PhoneLmOptions &options)
    : options_(options) {
  if (options.ngram_order < 2 || options.no_prune_ngram_order < 1 ||
      options.no_prune_ngram_order > options.ngram_order)
    KALDI_ERR << "--ngram-order must be at least 2, and --no-prune-ngram-order "
                 "from 1 to that.";
}

void PhoneLmEstimator::AddSentence(const std::vector<int32> &phones) {
  History history{0};
  for (const int32 phone : phones) {
    if (phone <= 0)
      KALDI_ERR << "Phone ids must be positive, but there is " << phone << '.';
    ++states_[history][phone];
    history.push_back(phone);
    if (history.size() == static_cast<size_t>(options_.ngram_order))
      history = Shorter(history);
  }
  ++states_[history][0];
}

void PhoneLmEstimator::Prune() {
  const auto shortest_prunable =
      static_cast<size_t>(options_.no_prune_ngram_order);
  int64 excess = -options_.num_extra_lm_states;
  std::map<History, int32> num_longer;  // that may still add to a history
  std::vector<History> all;
  for (const auto &entry : states_) all.push_back(entry.first);
  for (size_t i = 0; i < all.size(); ++i) {
    excess += all[i].size() + 1 != shortest_prunable && !states_[all[i]].empty()
                  ? 1
                  : 0;
    if (all[i].size() < shortest_prunable) continue;
    const History shorter = Shorter(all[i]);
    ++num_longer[shorter];
    if (!states_.try_emplace(shorter).second) continue;
    all.push_back(shorter);
    excess -= shorter.size() + 1 == shortest_prunable ? 1 : 0;
  }

  // Moving into an empty state loses nothing; the rarest should go first.
  const auto loss = [this](const History &history) {
    constexpr double kTieBreak = 1e-3;
    const Counts &own = states_[history], &shared = states_[Shorter(history)];
    return shared.empty() ? kTieBreak * Total(own)
                          : LogLikelihood(own) + LogLikelihood(shared) -
                                LogLikelihood(Sum(own, shared));
  };
  using Candidate = std::pair<double, History>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  const auto offer = [&](const History &history) {
    if (history.size() >= shortest_prunable && num_longer[history] == 0)
      queue.emplace(loss(history), history);
  };
  for (const History &history : all) offer(history);
  while (excess > 0 && !queue.empty()) {
    const auto [old_loss, history] = queue.top();
    queue.pop();
    if (loss(history) > old_loss) {
      offer(history);
      continue;
    }
    const History shorter = Shorter(history);
    excess -= states_[shorter].empty() ? 0 : 1;
    states_[shorter] =
        Sum(std::exchange(states_[history], {}), states_[shorter]);
    --num_longer[shorter];
    offer(shorter);
  }
}

FlatFst PhoneLmEstimator::Estimate() {
  if (states_.empty())
    KALDI_ERR
        << "There are no phone sequences to estimate a language model from.";
  Prune();
  Numbering<History> numbers;
  const auto state_of = [&](History history) {
    while (!history.empty() && states_[history].empty())
      history = Shorter(history);
    return numbers(history);
  };
  FlatFst fst;
  fst.start = state_of({0});
  double log_likelihood = 0, num_phones = 0;
  while (fst.NumStates() < numbers.Size()) {
    History next = numbers.KeyOf(fst.AddState());
    const Counts &counts = states_[next];
    const double total = Total(counts);
    log_likelihood += LogLikelihood(counts);
    num_phones += total;
    next.push_back(0);
    for (const auto &[phone, count] : counts) {
      const auto cost =
          static_cast<float>(std::log(total / static_cast<double>(count)));
      next.back() = phone;
      if (phone == 0)
        fst.finals.back() = cost;
      else
        fst.AddArcToLastState({phone, phone, cost, state_of(next)});
    }
  }
  Connect(&fst);
  KALDI_LOG << "Perplexity on training data is: "
            << std::exp(-log_likelihood / num_phones);
  KALDI_LOG << "Created phone language model with " << fst.NumStates()
            << " states and " << fst.arcs.size() << " arcs.";
  return fst;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
