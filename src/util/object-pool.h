#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace kaldi {
inline namespace cortado {

// Lends threads objects that are costly to make, such as decoders.
template <typename T>
class ObjectPool {
 public:
  explicit ObjectPool(std::function<std::unique_ptr<T>()> make)
      : make_(std::move(make)) {}

  // Returns use(object), with an object that no other thread has.
  template <typename Use>
  auto With(Use use) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (idle_.empty()) idle_.push_back(make_());
    std::unique_ptr<T> object = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    auto result = use(object.get());
    lock.lock();
    idle_.push_back(std::move(object));
    return result;
  }

 private:
  const std::function<std::unique_ptr<T>()> make_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace cortado
}  // namespace kaldi
