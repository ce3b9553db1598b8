// A large graph takes as long to read, check and lay out as all else that a
// decoder does at its start, so that happens beside it, on other threads.

#pragma once

#include <functional>
#include <future>
#include <optional>
#include <string>

#include "cudadecoder/search-graph.h"
#include "hmm/transition-model.h"

namespace kaldi {
inline namespace cortado {

// Call each method in turn. Only Get() blocks.
class GraphLoader {
 public:
  explicit GraphLoader(std::string rxfilename);

  // `model` must outlive this object. `inspect` gets the graph on another
  // thread, perhaps before it is known to fit.
  void LayOutFor(const TransitionModel &model,
                 std::function<void(const FlatFst &)> inspect);
  void UploadTo(DeviceKind kind);
  // Any thread may call this. Throws, naming the file, if the graph is faulty.
  const SearchGraph &Get() const { return graph_.get(); }

 private:
  const std::string rxfilename_;
  std::optional<Stream> stream_;
  std::future<FlatFst> fst_;
  std::future<SearchGraphLayout> layout_;
  std::shared_future<SearchGraph> graph_;
};

}  // namespace cortado
}  // namespace kaldi
