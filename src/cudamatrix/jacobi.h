// Eigendecomposition of a small symmetric matrix by one block of threads: the
// cyclic Jacobi method, with the disjoint rotations of a round done together.

#pragma once

#include <cmath>

#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// The threads that share the work: a CUDA block, or one CPU thread.
struct BlockThreads {
  int32 rank = 0;
  int32 size = 1;

  // A barrier that returns whether any thread passed true.
  KALDI_HD bool SyncAny(bool flag = false) const {
#ifdef __CUDA_ARCH__
    return __syncthreads_or(flag) != 0;
#else
    return flag;
#endif
  }
};

class JacobiSolver {
 public:
  KALDI_HD static int32 WorkspaceSize(int32 dim) {
    const int32 even = dim + dim % 2;
    return 2 * even * (even + 1) + 3 * even;
  }

  // An odd dimension gets a spare row and column of zeros, which never rotate.
  KALDI_HD JacobiSolver(int32 dim, double *workspace)
      : dim_(dim),
        even_(dim + dim % 2),
        pairs_(even_ / 2),
        a_(workspace, even_, even_, even_ + 1),
        v_(a_.RowData(even_), even_, even_, even_ + 1),
        rotations_(reinterpret_cast<Rotation *>(v_.RowData(even_))) {}

  // Reads the lower triangle. All of `threads` must call this.
  KALDI_HD void Solve(const BlockThreads &threads,
                      MatrixView<const double> symmetric) const {
    for (int32 i = threads.rank; i < even_ * even_; i += threads.size) {
      const int32 r = i / even_, c = i % even_;
      a_(r, c) = r < dim_ && c <= r ? symmetric(r, c) : 0.0;
      v_(r, c) = r == c ? 1.0 : 0.0;
    }
    threads.SyncAny();
    // Planning takes few threads and long, so the others meanwhile apply the
    // round before to the vectors.
    const int32 planners =
        threads.size > pairs_ + 64 ? RoundUpToMultiple(pairs_, 32) : 0;
    const BlockThreads others = {threads.rank - planners,
                                 threads.size - planners};
    const Rotation *pending = nullptr;
    for (int32 sweep = 0; sweep < kMaxSweeps && IsUnsettled(threads); ++sweep) {
      for (int32 round = 0; round < even_ - 1; ++round) {
        Rotation *planned = rotations_ + (pending == rotations_ ? pairs_ : 0);
        for (int32 pair = threads.rank; pair < pairs_; pair += threads.size)
          planned[pair] = PlanRotation(round, pair);
        if (pending && others.rank >= 0) RotateVectors(others, pending);
        threads.SyncAny();
        RotateMatrix(threads, planned);
        pending = planned;
        threads.SyncAny();
      }
    }
    if (pending) RotateVectors(threads, pending);
    threads.SyncAny();
  }

  // In no particular order; one vector per row.
  KALDI_HD double Value(int32 i) const { return a_(i, i); }
  KALDI_HD MatrixView<const double> Vectors() const {
    return {v_.data, dim_, dim_, v_.stride};
  }

 private:
  static constexpr int32 kMaxSweeps = 24;
  // Correlations below this leave the result good to float precision.
  static constexpr double kSettled = 1e-6;

  struct Rotation {
    double cosine, sine;
    int32 p, q;
  };

  // Only the lower triangle is kept.
  KALDI_HD double &At(int32 r, int32 c) const {
    return r > c ? a_(r, c) : a_(c, r);
  }

  KALDI_HD bool IsCorrelated(int32 p, int32 q) const {
    return At(p, q) * At(p, q) >
           kSettled * kSettled * fabs(a_(p, p) * a_(q, q));
  }

  KALDI_HD bool IsUnsettled(const BlockThreads &threads) const {
    bool found = false;
    for (int32 i = threads.rank; i < even_ * even_; i += threads.size)
      found |= i / even_ > i % even_ && IsCorrelated(i / even_, i % even_);
    return threads.SyncAny(found);
  }

  // Pairs follow a round-robin tournament.
  KALDI_HD Rotation PlanRotation(int32 round, int32 pair) const {
    const int32 last = even_ - 1;
    const int32 p = round + pair - (round + pair < last ? 0 : last),
                q = pair == 0 ? last : round - pair + (round < pair ? last : 0);
    if (!IsCorrelated(p, q)) return {1, 0, p, q};
    const double off = At(p, q), half_gap = 0.5 * (a_(q, q) - a_(p, p));
    const double radius =
        fabs(half_gap) + sqrt(half_gap * half_gap + off * off);
    const double scale = 1.0 / sqrt(radius * radius + off * off);
    return {radius * scale, (half_gap < 0 ? -off : off) * scale, p, q};
  }

  KALDI_HD static void Turn(const Rotation &rotation, double *x, double *y) {
    const double old_x = *x, old_y = *y;
    *x = rotation.cosine * old_x - rotation.sine * old_y;
    *y = rotation.sine * old_x + rotation.cosine * old_y;
  }

  // A work item is the 2 by 2 block where two pairs cross. Each pair crosses
  // itself and the half of the others that follow it in a ring.
  KALDI_HD void RotateMatrix(const BlockThreads &threads,
                             const Rotation *rotations) const {
    for (int32 i = threads.rank; i < pairs_ * (pairs_ / 2 + 1);
         i += threads.size) {
      const int32 first = i % pairs_, distance = i / pairs_,
                  second = first + distance;
      if (2 * distance == pairs_ && second >= pairs_) continue;
      const Rotation row = rotations[first],
                     col =
                         rotations[second < pairs_ ? second : second - pairs_];
      if (row.sine == 0 && col.sine == 0) continue;
      double pp = At(row.p, col.p), pq = At(row.p, col.q),
             qp = At(row.q, col.p), qq = At(row.q, col.q);
      Turn(row, &pp, &qp);
      Turn(row, &pq, &qq);
      Turn(col, &pp, &pq);
      Turn(col, &qp, &qq);
      At(row.p, col.p) = pp;
      At(row.p, col.q) = pq;
      At(row.q, col.p) = qp;
      At(row.q, col.q) = qq;
    }
  }

  // A work item is every kParts-th column of a pair's rows.
  KALDI_HD void RotateVectors(const BlockThreads &threads,
                              const Rotation *rotations) const {
    constexpr int32 kParts = 16;
    for (int32 i = threads.rank; i < pairs_ * kParts; i += threads.size) {
      const Rotation row = rotations[i / kParts];
      for (int32 c = i % kParts; row.sine != 0 && c < even_; c += kParts)
        Turn(row, &v_(row.p, c), &v_(row.q, c));
    }
  }

  int32 dim_, even_, pairs_;
  MatrixView<double> a_, v_;
  Rotation *rotations_;  // of two rounds
};

}  // namespace cortado
}  // namespace kaldi
