#include "cudapipeline/graph-loader.h"

#include "hmm/hmm-utils.h"

namespace kaldi {
inline namespace cortado {

// Standard input may hold the model first, so it is read only after that.
GraphLoader::GraphLoader(std::string rxfilename)
    : rxfilename_(std::move(rxfilename)),
      fst_(std::async(
          rxfilename_ == "-" ? std::launch::deferred : std::launch::async,
          ReadFlatFst, rxfilename_)) {}

void GraphLoader::LayOutFor(const TransitionModel &model,
                            std::function<void(const FlatFst &)> inspect) {
  layout_ = std::async(std::launch::async, [this, &model,
                                            inspect = std::move(inspect)] {
    const FlatFst fst = fst_.get();
    std::future<void> inspection = std::async(std::launch::async, [&] {
      if (fst.start != kNoState) inspect(fst);
    });
    std::future<SearchGraphLayout> layout = std::async(std::launch::async, [&] {
      return SearchGraphLayout(fst, model.TransitionIdToPdfArray());
    });
    // Its errors come first, since they name the file.
    CheckGraphFor(model, fst, rxfilename_);
    inspection.get();
    return layout.get();
  });
}

void GraphLoader::UploadTo(DeviceKind kind) {
  stream_.emplace(kind);
  graph_ = std::async(std::launch::async, [this] {
    const SearchGraphLayout layout = layout_.get();
    return SearchGraph(*stream_, layout);
  });
}

}  // namespace cortado
}  // namespace kaldi
