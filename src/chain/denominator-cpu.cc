#include "chain/denominator-cpu.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "chain/objective-backend.h"
#include "device/cpu-threads.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

template <typename T>
std::vector<MatrixView<T>> SequencesOf(MatrixView<T> matrix,
                                       int32 num_sequences, int32 first,
                                       int32 count, bool by_sequence) {
  const int32 frames = matrix.rows / num_sequences;
  std::vector<MatrixView<T>> sequences;
  for (int32 n = first; n < first + count; ++n)
    sequences.push_back(
        by_sequence ? matrix.RowRange(n * frames, frames)
                    : MatrixView<T>(matrix.RowData(n), frames, matrix.cols,
                                    matrix.stride * num_sequences));
  return sequences;
}

}  // namespace

double CpuDenominator::Compute(MatrixView<const float> output,
                               int32 num_sequences,
                               MatrixView<float> posteriors, bool by_sequence) {
  const int32 num_groups = DivideRoundingUp(num_sequences, kSequencesAtOnce);
  std::vector<double> log_probs(num_groups);
  const auto cost =
      static_cast<int64>(graph_.Arcs().size()) * output.rows / num_groups;
  CpuThreads::Share(num_groups, cost, [&](int32 first_group, int32 end) {
    Trellis trellis;
    for (int32 group = first_group; group < end; ++group) {
      const int32 first = group * kSequencesAtOnce,
                  count = std::min(kSequencesAtOnce, num_sequences - first);
      log_probs[group] =
          Forward(SequencesOf(output, num_sequences, first, count, by_sequence),
                  &trellis);
      if (!posteriors.Empty() &&
          !Backward(trellis, SequencesOf(posteriors, num_sequences, first,
                                         count, by_sequence)))
        log_probs[group] = NAN;
    }
  });
  return std::accumulate(log_probs.begin(), log_probs.end(), 0.0);
}

double CpuDenominator::Forward(Span<const MatrixView<const float>> outputs,
                               Trellis *trellis) const {
  auto &[emissions, leaked, sums] = *trellis;
  const int32 frames = outputs[0].rows;
  const size_t states = graph_.NumStates(), pdfs = graph_.NumPdfs();
  const std::vector<float> &initial = graph_.InitialProbs();
  emissions.assign(frames * pdfs, PerSequence{} + 1);
  leaked.assign((frames + 1) * states, PerSequence{});
  sums.resize(frames + 1);
  for (size_t s = 0; s < states; ++s) leaked[s] += initial[s];
  double log_prob = static_cast<double>(outputs.size) * std::log1p(leak_);
  for (int32 t = 0;; ++t) {
    PerSequence *now = &leaked[t * states];
    PerSequence sum{};
    constexpr size_t kBlock = 256;  // one long sum of floats would lose digits
    for (size_t first = 0; first < states; first += kBlock) {
      PerSequence part{};
      for (size_t s = first; s < std::min(first + kBlock, states); ++s)
        part += now[s];
      sum += part;
    }
    sums[t] = sum;
    for (size_t sequence = 0; sequence < outputs.size; ++sequence)
      log_prob += std::log(double{sum[sequence]});
    if (t == frames) return log_prob;
    const PerSequence scale = 1 / sum;
    for (size_t s = 0; s < states; ++s)
      now[s] = now[s] * scale + leak_ * initial[s];
    PerSequence *x = &emissions[t * pdfs], *next = now + states;
    for (size_t sequence = 0; sequence < outputs.size; ++sequence) {
      const float *row = outputs[sequence].RowData(t);
      for (size_t pdf = 0; pdf < pdfs; ++pdf)
        x[pdf][sequence] =
            std::exp(std::clamp(row[pdf], -kOutputLimit, kOutputLimit));
    }
    for (const DenominatorGraph::Arc &arc : graph_.Arcs())
      next[arc.to] += now[arc.from] * arc.probability * x[arc.pdf];
  }
}

// beta(t) is the derivative of the log probability by alpha(t).
bool CpuDenominator::Backward(const Trellis &trellis,
                              Span<const MatrixView<float>> posteriors) const {
  const std::vector<PerSequence> &sums = trellis.sums;
  const int32 frames = posteriors[0].rows;
  const size_t states = graph_.NumStates(), pdfs = graph_.NumPdfs();
  const std::vector<float> &initial = graph_.InitialProbs();
  std::vector<PerSequence> after(states, 1 / sums[frames]), beta, occupancy;
  for (int32 t = frames - 1; t >= 0; --t) {
    const PerSequence *x = &trellis.emissions[t * pdfs],
                      *leaked = &trellis.leaked[t * states];
    beta.assign(states, PerSequence{});
    occupancy.assign(pdfs, PerSequence{});
    for (const DenominatorGraph::Arc &arc : graph_.Arcs()) {
      const PerSequence onward = after[arc.to] * x[arc.pdf] * arc.probability;
      beta[arc.from] += onward;
      occupancy[arc.pdf] += leaked[arc.from] * onward;
    }
    PerSequence jump{}, total{};
    for (size_t s = 0; s < states; ++s) jump += beta[s] * initial[s];
    const PerSequence scale = 1 / sums[t];
    for (size_t s = 0; s < states; ++s)
      after[s] = (beta[s] + leak_ * jump) * scale;
    for (const PerSequence &value : occupancy) total += value;
    for (size_t sequence = 0; sequence < posteriors.size; ++sequence) {
      if (!(std::abs(total[sequence] - 1) < kPosteriorTolerance)) return false;
      float *row = posteriors[sequence].RowData(t);
      for (size_t pdf = 0; pdf < pdfs; ++pdf)
        row[pdf] = occupancy[pdf][sequence];
    }
  }
  return true;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
