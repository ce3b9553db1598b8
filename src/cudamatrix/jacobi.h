// Eigendecomposition of a small symmetric matrix by one block of threads: the
// cyclic Jacobi method, with the disjoint rotations of a round done together.

#pragma once

#include <cmath>

#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// The threads that share the work: a CUDA block, or one CPU thread.
struct Crew {
  int32 rank = 0;
  int32 size = 1;

  // A barrier that returns whether any member passed true.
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
    return 2 * even * (even + 1) + 2 * even;
  }

  // An odd dimension gets a spare row and column of zeros, which never rotate.
  KALDI_HD JacobiSolver(int32 dim, double *workspace)
      : dim_(dim),
        even_(dim + dim % 2),
        a_(workspace, even_, even_, even_ + 1),
        v_(a_.RowData(even_), even_, even_, even_ + 1),
        rotations_(reinterpret_cast<Rotation *>(v_.RowData(even_))) {}

  // Reads the lower triangle. All members of the crew must call this.
  KALDI_HD void Solve(const Crew &crew,
                      MatrixView<const double> symmetric) const {
    for (int32 i = crew.rank; i < even_ * even_; i += crew.size) {
      const int32 r = i / even_, c = i % even_;
      a_(r, c) = r >= dim_ || c >= dim_ ? 0.0
                 : r > c                ? symmetric(r, c)
                                        : symmetric(c, r);
      v_(r, c) = r == c ? 1.0 : 0.0;
    }
    crew.SyncAny();
    bool unsettled = true;
    for (int32 sweep = 0; sweep < kMaxSweeps && unsettled; ++sweep) {
      unsettled = false;
      for (int32 round = 0; round < even_ - 1; ++round) {
        bool large = false;
        for (int32 pair = crew.rank; pair < even_ / 2; pair += crew.size)
          large |= PlanRotation(round, pair);
        unsettled |= crew.SyncAny(large);
        Rotate(crew);
        crew.SyncAny();
      }
    }
  }

  // In no particular order; one vector per row.
  KALDI_HD double Value(int32 i) const { return a_(i, i); }
  KALDI_HD MatrixView<const double> Vectors() const {
    return {v_.data, dim_, dim_, v_.stride};
  }

 private:
  static constexpr int32 kMaxSweeps = 24;
  // Convergence is quadratic, so a sweep that meets no correlation above this
  // leaves the result good to float precision.
  static constexpr double kSettled = 1e-5;

  struct Rotation {
    double cosine, sine;
    int32 p, q;
  };

  // Pairs follow a round-robin tournament. Returns whether this one is
  // unsettled.
  KALDI_HD bool PlanRotation(int32 round, int32 pair) const {
    const int32 last = even_ - 1;
    const int32 p = (round + pair) % last,
                q = pair == 0 ? last : (round + last - pair) % last;
    const double off = a_(p, q), half_gap = 0.5 * (a_(q, q) - a_(p, p));
    const double radius =
        fabs(half_gap) + sqrt(half_gap * half_gap + off * off);
    const double tangent =
        radius > 0 ? (half_gap < 0 ? -off : off) / radius : 0.0;
    const double cosine = 1.0 / sqrt(1.0 + tangent * tangent);
    rotations_[pair] = {cosine, tangent * cosine, p, q};
    return off * off > kSettled * kSettled * fabs(a_(p, p) * a_(q, q));
  }

  KALDI_HD static void Turn(const Rotation &rotation, double *x, double *y) {
    const double old_x = *x, old_y = *y;
    *x = rotation.cosine * old_x - rotation.sine * old_y;
    *y = rotation.sine * old_x + rotation.cosine * old_y;
  }

  // A work item is the 2 by 2 block where two pairs cross, in both matrices.
  KALDI_HD void Rotate(const Crew &crew) const {
    const int32 pairs = even_ / 2;
    for (int32 i = crew.rank; i < pairs * pairs; i += crew.size) {
      const Rotation row = rotations_[i / pairs], col = rotations_[i % pairs];
      double pp = a_(row.p, col.p), pq = a_(row.p, col.q),
             qp = a_(row.q, col.p), qq = a_(row.q, col.q);
      Turn(row, &pp, &qp);
      Turn(row, &pq, &qq);
      Turn(col, &pp, &pq);
      Turn(col, &qp, &qq);
      a_(row.p, col.p) = pp;
      a_(row.p, col.q) = pq;
      a_(row.q, col.p) = qp;
      a_(row.q, col.q) = qq;
      Turn(row, &v_(row.p, col.p), &v_(row.q, col.p));
      Turn(row, &v_(row.p, col.q), &v_(row.q, col.q));
    }
  }

  int32 dim_, even_;
  MatrixView<double> a_, v_;
  Rotation *rotations_;
};

}  // namespace cortado
}  // namespace kaldi
