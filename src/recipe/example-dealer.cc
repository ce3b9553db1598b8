#include "recipe/example-dealer.h"

#include <algorithm>

#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

std::vector<std::string> ArchivePaths(const std::string &dir, int32 count) {
  std::vector<std::string> paths(count);
  for (int32 i = 0; i < count; ++i)
    paths[i] = dir + "/cegs." + std::to_string(i + 1) + ".ark";
  return paths;
}

uint64 AtLeastOne(int32 count) { return std::max(count, 1); }

}  // namespace

void ExampleDealerOptions::Register(OptionsItf *options) {
  options->Register("num-archives", &num_archives,
                    "Archives to deal the chunks to");
  options->Register("num-egs-diagnostic", &num_diagnostic,
                    "Most chunks in each diagnostic sample");
  options->Register("num-egs-combine", &num_combine,
                    "Most chunks in the sample for combination");
  options->Register("allow-empty-samples", &allows_empty_samples,
                    "For a shard, whose samples are joined with others");
}

void ExampleDealerOptions::Check() const {
  if (num_archives < 1) KALDI_ERR << "--num-archives must be positive.";
}

void ExampleDealer::Sample::Add(const Example &example, Rng *rng) {
  if (++num_seen <= capacity)
    kept.push_back(example);
  else if (const uint64 slot = rng->Bits() % num_seen; slot < capacity)
    kept[slot] = example;
}

ExampleDealer::ExampleDealer(const ExampleDealerOptions &options,
                             const std::string &dir, int32 seed)
    : options_(options),
      archives_(ArchivePaths(dir, options.num_archives)),
      valid_{dir + "/valid_diagnostic.cegs",
             AtLeastOne(options.num_diagnostic)},
      train_{dir + "/train_diagnostic.cegs",
             AtLeastOne(options.num_diagnostic)},
      combine_{dir + "/combine.cegs", AtLeastOne(options.num_combine)},
      rng_(seed) {}

void ExampleDealer::Deal(const Example &example) {
  if (deck_.empty()) {
    for (int32 i = 0; i < options_.num_archives; ++i) deck_.push_back(i);
    rng_.Shuffle(&deck_);
  }
  archives_.Write(deck_.back(), example.first, example.second);
  deck_.pop_back();
  train_.Add(example, &rng_);
  combine_.Add(example, &rng_);
  ++num_dealt_;
}

int64 ExampleDealer::Close() {
  archives_.Close();
  for (const Sample *sample : {&train_, &combine_, &valid_}) {
    if (sample->kept.empty() && !options_.allows_empty_samples)
      KALDI_ERR << "No chunk is left for " << sample->file
                << "; add a smaller size to --num-frames, or hold out other "
                   "utterances.";
    TableWriter<NnetChainExample> writer("ark:" + sample->file);
    for (const auto &[key, example] : sample->kept) writer.Write(key, example);
    writer.Close();
  }
  return num_dealt_;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
