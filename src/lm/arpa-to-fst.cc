#include "lm/arpa-to-fst.h"

#include "fstext/fst-builder.h"

namespace kaldi {
inline namespace cortado {

FlatFst ArpaToFst(const ArpaModel &model, int32 backoff_label) {
  const std::vector<ArpaModel::Ngram> &ngrams = model.Ngrams();
  const bool keeps_marks = backoff_label == 0;
  FstBuilder fst;
  const int32 end = keeps_marks ? fst.AddState(0.0f) : kNoState;

  // Where an n-gram leads: to its own state, or to that of a shorter one at the
  // cost of backing off.
  struct Target {
    int32 state;
    float cost;
  };
  std::vector<Target> targets{{fst.AddState(), 0.0f}};
  std::vector<int32> suffixes{ArpaModel::kNone};  // the longest in the model
  int32 start = kNoState;
  for (size_t i = 1; i < ngrams.size(); ++i) {
    const ArpaModel::Ngram &ngram = ngrams[i];
    int32 suffix = ArpaModel::kNone;
    for (int32 history = suffixes[ngram.history];
         history != ArpaModel::kNone && suffix == ArpaModel::kNone;
         history = suffixes[history])
      suffix = model.Child(history, ngram.word);
    suffixes.push_back(suffix == ArpaModel::kNone ? ArpaModel::kRoot : suffix);

    Target target = targets[suffixes.back()];
    target.cost -= ngram.log_backoff;
    const bool starts = ngram.word == model.SentenceStart();
    if (ngram.has_children || (starts && target.cost != 0)) {
      const int32 state = fst.AddState();
      fst.AddArc(state, {backoff_label, 0, target.cost, target.state});
      target = {state, 0.0f};
    }
    targets.push_back(target);

    const int32 from = targets[ngram.history].state;
    if (starts) {
      start = keeps_marks ? fst.AddState() : target.state;
      if (keeps_marks)
        fst.AddArc(start, {ngram.word, ngram.word, 0.0f, target.state});
    } else if (ngram.word != model.SentenceEnd()) {
      fst.AddArc(from, {ngram.word, ngram.word, target.cost - ngram.log_prob,
                        target.state});
    } else if (keeps_marks) {
      fst.AddArc(from, {ngram.word, ngram.word, -ngram.log_prob, end});
    } else {
      fst.SetFinal(from, -ngram.log_prob);
    }
  }
  return fst.Build(start);
}

}  // namespace cortado
}  // namespace kaldi
