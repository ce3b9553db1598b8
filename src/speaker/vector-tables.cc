#include "speaker/vector-tables.h"

#include "feat/feature-transforms.h"
#include "util/convert-table.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

namespace {

void CheckVector(const Vector<float> &vector) {
  if (vector.Dim() == 0 || !AllFinite(vector.View()))
    KALDI_ERR << "It is empty, or holds an infinity or NaN; extract it again.";
}

}  // namespace

void RequireDim(Span<const float> vector, int32 dim, const std::string &other) {
  if (vector.size != static_cast<size_t>(dim))
    KALDI_ERR << "The dimension is " << vector.size << " but that of " << other
              << " is " << dim
              << "; use one extractor and the same transforms for all.";
}

int64 ForEachVector(const std::string &rspecifier,
                    const std::function<void(const std::string &key,
                                             const Vector<float> &)> &visit) {
  int64 count = 0;
  for (const auto &entry : ReadTable<Vector<float>>(rspecifier)) {
    WithEntryContext("Vector", entry.first, rspecifier, [&] {
      CheckVector(entry.second);
      visit(entry.first, entry.second);
    });
    ++count;
  }
  return count;
}

int64 EditVectors(const std::string &rspecifier, const std::string &wspecifier,
                  const std::function<void(Vector<float> *)> &edit) {
  const int64 count = ConvertTable<Vector<float>>(rspecifier, wspecifier,
                                                  [&](Vector<float> vector) {
                                                    CheckVector(vector);
                                                    edit(&vector);
                                                    return vector;
                                                  });
  KALDI_LOG << "Processed " << count << " vectors.";
  return count;
}

int64 TransformVectors(const std::string &matrix_rxfilename,
                       const std::string &rspecifier,
                       const std::string &wspecifier) {
  const auto transform = ReadKaldiObject<Matrix<float>>(matrix_rxfilename);
  if (!AllFinite(transform.Elements()))
    KALDI_ERR << "The transform in " << matrix_rxfilename
              << " holds an infinity or NaN; estimate it again.";
  return EditVectors(rspecifier, wspecifier, [&](Vector<float> *vector) {
    if (!TransformAccepts(transform, vector->Dim()))
      RequireDim(*vector, transform.NumCols(), "a row of " + matrix_rxfilename);
    *vector = Vector<float>(
        TransformFrames(transform, {vector->Data(), 1, vector->Dim()})
            .Elements());
  });
}

void ForEachGroupOfVectors(
    const std::string &groups_rspecifier, const std::string &vectors_rspecifier,
    IfAbsent if_absent,
    const std::function<void(const std::string &group,
                             const std::vector<Vector<float>> &)> &visit) {
  RandomAccessTableReader<Vector<float>> table(vectors_rspecifier);
  int32 dim = 0;
  for (const auto &group :
       ReadTable<std::vector<std::string>>(groups_rspecifier)) {
    std::vector<Vector<float>> vectors;
    for (const std::string &key : group.second) {
      if (if_absent == IfAbsent::kSkip && !table.HasKey(key)) {
        KALDI_WARN << "No iVector present in input for utterance " << key;
        continue;
      }
      const Vector<float> &vector = vectors.emplace_back(table.Value(key));
      if (dim == 0) dim = vector.Dim();
      WithEntryContext("Vector", key, vectors_rspecifier, [&] {
        CheckVector(vector);
        RequireDim(vector, dim, "the earlier ones");
      });
    }
    if (vectors.empty())
      KALDI_WARN << "Skipping " << group.first << ", which has no vectors.";
    else
      WithEntryContext("Key", group.first, groups_rspecifier,
                       [&] { visit(group.first, vectors); });
  }
}

void VectorMean::Add(Span<const float> vector) {
  if (count_ == 0) sum_.Resize(static_cast<int32>(vector.size));
  RequireDim(vector, sum_.Dim(), "the earlier ones");
  sum_.AddVec(1, Vector<double>(vector));
  ++count_;
}

Vector<double> VectorMean::Mean() const {
  Vector<double> mean = sum_;
  mean.Scale(1.0 / count_);
  return mean;
}

}  // namespace cortado
}  // namespace kaldi
