#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

namespace kaldi {
inline namespace cortado {

// A queue between threads that makes producers wait when it is full.
template <typename T>
class BoundedQueue {
 public:
  explicit BoundedQueue(size_t capacity) : capacity_(capacity) {}

  // False, dropping `item`, if the queue is closed. The queue is full once the
  // weights of its items reach the capacity.
  bool Push(T item, size_t weight = 1) {
    std::unique_lock<std::mutex> lock(mutex_);
    not_full_.wait(lock, [this] { return closed_ || weight_ < capacity_; });
    if (closed_) return false;
    items_.emplace_back(std::move(item), weight);
    weight_ += weight;
    not_empty_.notify_one();
    return true;
  }

  // Once the queue is closed and drained, throws the error it was closed with
  // or returns nothing.
  std::optional<T> Pop() {
    std::unique_lock<std::mutex> lock(mutex_);
    not_empty_.wait(lock, [this] { return closed_ || !items_.empty(); });
    if (items_.empty()) {
      if (error_) std::rethrow_exception(error_);
      return std::nullopt;
    }
    std::optional<T> item(std::move(items_.front().first));
    weight_ -= items_.front().second;
    items_.pop_front();
    not_full_.notify_all();
    return item;
  }

  // Either side may close. The first error is kept.
  void Close(const std::exception_ptr &error = nullptr) {
    const std::lock_guard<std::mutex> lock(mutex_);
    closed_ = true;
    if (!error_) error_ = error;
    not_empty_.notify_all();
    not_full_.notify_all();
  }

 private:
  const size_t capacity_;
  std::mutex mutex_;
  std::condition_variable not_empty_, not_full_;
  std::deque<std::pair<T, size_t>> items_;
  size_t weight_ = 0;
  std::exception_ptr error_;
  bool closed_ = false;
};

}  // namespace cortado
}  // namespace kaldi
