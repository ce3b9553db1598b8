// The loop of programs that read features beside alignments or posteriors.

#pragma once

#include <string>

#include "feat/feature-tables.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

template <typename T>
size_t NumFramesOf(const std::vector<T> &entry) {
  return entry.size();
}
inline size_t NumFramesOf(const Vector<float> &entry) { return entry.Dim(); }

// The entry of `key`, which has one element for each frame. Warns and returns
// null if it is absent or has another length. `what` names its kind.
template <typename T>
const T *FindPerFrame(RandomAccessTableReader<T> *table, const std::string &key,
                      int32 num_frames, const char *what) {
  if (!table->HasKey(key)) {
    KALDI_WARN << "No " << what << " for utterance " << key;
    return nullptr;
  }
  const T &entry = table->Value(key);
  if (NumFramesOf(entry) == static_cast<size_t>(num_frames)) return &entry;
  KALDI_WARN << "Utterance " << key << " has " << num_frames
             << " frames of features but " << NumFramesOf(entry) << " of "
             << what;
  return nullptr;
}

// Calls visit(key, features) for each utterance; it returns false to skip one.
// Features that are not finite are an error.
template <typename Visit>
UtteranceCounts ForEachUtterance(const std::string &feats_rspecifier,
                                 Visit visit) {
  UtteranceCounts counts;
  for (auto &entry : ReadTable<Matrix<float>>(feats_rspecifier)) {
    const bool done =
        WithEntryContext("Utterance", entry.first, feats_rspecifier, [&] {
          CheckFeaturesAreFinite(entry.second);
          return visit(entry.first, entry.second);
        });
    ++(done ? counts.done : counts.skipped);
  }
  return counts;
}

// Calls visit(key, features, entry) for each utterance that has both, and logs
// the counts.
template <typename T, typename Visit>
UtteranceCounts ForEachPair(const std::string &feats_rspecifier,
                            const std::string &rspecifier, const char *what,
                            Visit visit) {
  RandomAccessTableReader<T> table(rspecifier);
  const UtteranceCounts counts = ForEachUtterance(
      feats_rspecifier,
      [&](const std::string &key, const Matrix<float> &feats) {
        const T *entry = FindPerFrame(&table, key, feats.NumRows(), what);
        if (entry != nullptr) visit(key, feats, *entry);
        return entry != nullptr;
      });
  KALDI_LOG << "Done " << counts.done << " files, " << counts.skipped
            << " with errors.";
  return counts;
}

}  // namespace cortado
}  // namespace kaldi
