// Reads and stages examples on other threads, ahead of the device.

#pragma once

#include <functional>
#include <string>
#include <thread>
#include <variant>

#include "nnet3train/example-merging.h"
#include "nnet3train/minibatch.h"
#include "util/bounded-queue.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

enum class ExampleKind { kFrames, kChain };

using AnyExample = std::variant<NnetExample, NnetChainExample>;
using ExampleSink =
    std::function<void(const std::string &key, AnyExample minibatch)>;

// What is done with each minibatch.
class MinibatchConsumer {
 public:
  virtual ~MinibatchConsumer() = default;
  // Queues the work, and the download of its results, without waiting.
  virtual void Queue(Minibatch *minibatch) = 0;
  // Called in the same order, once the results have arrived.
  virtual void Account(const Minibatch &minibatch) = 0;
};

class MinibatchLoader {
 public:
  // Starts reading at once, so that a pipeline of programs behind `rspecifier`
  // runs while the model loads.
  MinibatchLoader(ExampleKind kind, std::string rspecifier);
  // The same for minibatches that `produce` gives to its argument.
  MinibatchLoader(std::string name,
                  std::function<void(const ExampleSink &)> produce);
  ~MinibatchLoader();

  // Call once. Keeps the stream a minibatch ahead of the host. Errors name the
  // minibatch, and an empty table is one.
  void Feed(const Stream &stream, const Nnet &nnet,
            const StagingOptions &options, MinibatchConsumer *consumer);

 private:
  struct Entry {
    std::string key;
    AnyExample example;
  };
  template <typename Example>
  void ReadAll();
  void Produce(const std::function<void(const ExampleSink &)> &produce);

  const std::string rspecifier_;
  BoundedQueue<Entry> entries_;
  std::thread reader_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
