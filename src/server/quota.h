// An amount that clients share, such as connections or bytes.

#pragma once

#include <atomic>
#include <utility>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Thread-safe.
class Quota {
 public:
  // One client's part, which it gives back when it is destroyed.
  class Share {
   public:
    explicit Share(Quota *quota) : quota_(quota) {}
    Share(Share &&other) noexcept
        : quota_(other.quota_), amount_(std::exchange(other.amount_, 0)) {}
    ~Share() { quota_->used_ -= amount_; }

    // False, changing nothing, if that would pass the limit.
    bool GrowTo(int64 amount) {
      const int64 more = amount - amount_;
      for (int64 used = quota_->used_; more <= quota_->limit_ - used;) {
        if (!quota_->used_.compare_exchange_weak(used, used + more)) continue;
        amount_ = amount;
        return true;
      }
      return false;
    }

   private:
    Quota *const quota_;
    int64 amount_ = 0;
  };

  explicit Quota(int64 limit) : limit_(limit) {}

  int64 Limit() const { return limit_; }
  int64 Used() const { return used_; }

 private:
  const int64 limit_;
  std::atomic<int64> used_{0};
};

}  // namespace cortado
}  // namespace kaldi
