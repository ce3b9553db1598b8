#include "nnet3train/example-tables.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/random.h"
#include "nnet3/component-support.h"
#include "nnet3/nnet-descriptor.h"
#include "nnet3train/example-edit.h"
#include "util/kaldi-table.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Applies --frame. False if the example has no such frame.
bool SelectFrame(const std::string &frame, Rng *rng, NnetExample *example) {
  int32 t = 0;
  if (!ParseNumber(frame, &t)) {
    const std::pair<int32, int32> times = OutputTimes(*example);
    t = rng->Int(times.first, times.second);
  }
  return SelectOutputFrame(t, example);
}

bool SelectFrame(const std::string &, Rng *, NnetChainExample *) {
  KALDI_ERR << "Single frames cannot be taken from chain examples";
}

template <typename Example>
class Copier {
 public:
  Copier(const ExampleCopyOptions &options, Span<const std::string> wspecifiers)
      : options_(options),
        rng_(options.srand),
        weights_(options.weights_rspecifier),
        names_(options.outputs_rspecifier) {
    CheckRange("--frame-shift", options.frame_shift, -kMaxTimeOffset,
               kMaxTimeOffset);
    CheckOptionalContext("--left-context", options.left_context);
    CheckOptionalContext("--right-context", options.right_context);
    for (const std::string &wspecifier : wspecifiers)
      writers_.emplace_back(wspecifier);
  }

  void Accept(const std::string &key, Example *example) {
    ++counts_.read;
    const bool lacks_weight = weights_.IsOpen() && !weights_.HasKey(key);
    if (lacks_weight || (names_.IsOpen() && !names_.HasKey(key))) {
      KALDI_WARN << "No " << (lacks_weight ? "weight" : "new output-name")
                 << " for example key " << key;
      ++counts_.failed;
      return;
    }
    const float whole = std::floor(options_.keep_proportion);
    const int64 copies =
        static_cast<int64>(whole) +
        (rng_.WithProbability(options_.keep_proportion - whole) ? 1 : 0);
    for (int64 i = 1; i < copies; ++i) {
      Example copy = *example;
      EditAndWrite(key, &copy);
    }
    if (copies > 0) EditAndWrite(key, example);
  }

  ExampleCounts Finish() {
    for (TableWriter<Example> &writer : writers_) writer.Close();
    return counts_;
  }

 private:
  // False if nothing is left of the example.
  bool Edit(const std::string &key, Example *example) {
    if (weights_.IsOpen()) ScaleSupervision(weights_.Value(key), example);
    if (!options_.frame.empty() && !SelectFrame(options_.frame, &rng_, example))
      return false;
    if (options_.frame_shift != 0) ShiftTimes(options_.frame_shift, example);
    if (options_.left_context >= 0 || options_.right_context >= 0)
      LimitContext(options_.left_context, options_.right_context, example);
    if (names_.IsOpen()) RenameOutput(names_.Value(key), example);
    return true;
  }

  void EditAndWrite(const std::string &key, Example *example) {
    try {
      if (!Edit(key, example)) return;
    } catch (...) {
      RethrowWithContext("Example " + key);
    }
    const uint64 turn = options_.random ? rng_.Bits() : counts_.written;
    writers_[turn % writers_.size()].Write(key, *example);
    ++counts_.written;
  }

  const ExampleCopyOptions &options_;
  Rng rng_;
  RandomAccessTableReader<float> weights_;
  RandomAccessTableReader<std::string> names_;
  std::vector<TableWriter<Example>> writers_;
  ExampleCounts counts_;
};

void RegisterSeed(OptionsItf *options, int32 *seed) {
  options->Register("srand", seed, "Seed for the random choices");
}

}  // namespace

void ExampleCopyOptions::Register(OptionsItf *options) {
  RegisterSeed(options, &srand);
  options->Register("random", &random,
                    "Deal examples to the outputs at random, not in turn");
  options->Register("keep-proportion", &keep_proportion,
                    "Average number of copies of each example; below 1, the "
                    "chance of keeping it");
  options->Register("frame-shift", &frame_shift,
                    "Frames to add to all times but the i-vector's. Chain "
                    "supervision moves by the nearest whole output frame");
  options->Register("left-context", &left_context,
                    "Most input frames to keep before the first output frame; "
                    "-1 keeps all");
  options->Register("right-context", &right_context,
                    "Most input frames to keep after the last output frame; -1 "
                    "keeps all");
  options->Register("weights", &weights_rspecifier,
                    "Rspecifier of a scale for each example's supervision");
  options->Register("outputs", &outputs_rspecifier,
                    "Rspecifier of a new name for each example's 'output'");
}

template <typename Example>
ExampleCounts CopyExampleTable(const ExampleCopyOptions &options,
                               const std::string &rspecifier,
                               Span<const std::string> wspecifiers) {
  KALDI_ASSERT(!wspecifiers.Empty());
  if (!(options.keep_proportion >= 0 && options.keep_proportion < 1e9f))
    KALDI_ERR << "--keep-proportion must be finite and not negative";
  int32 frame = 0;
  if (!options.frame.empty() && options.frame != "random" &&
      !ParseNumber(options.frame, &frame))
    KALDI_ERR << "Invalid --frame=" << options.frame
              << "; give a frame number or 'random'";
  auto reader = ReadTable<Example>(rspecifier);
  Copier<Example> copier(options, wspecifiers);
  for (auto &[key, example] : reader) copier.Accept(key, &example);
  return copier.Finish();
}

void ExampleShuffleOptions::Register(OptionsItf *options) {
  RegisterSeed(options, &srand);
  options->Register("buffer-size", &buffer_size,
                    "Most examples to hold in memory, for a partial shuffle; 0 "
                    "holds and shuffles them all");
}

template <typename Example>
ExampleCounts ShuffleExampleTable(const ExampleShuffleOptions &options,
                                  const std::string &rspecifier,
                                  const std::string &wspecifier) {
  if (options.buffer_size < 0)
    KALDI_ERR << "--buffer-size must not be negative";
  Rng rng(options.srand);
  auto reader = ReadTable<Example>(rspecifier);
  TableWriter<Example> writer(wspecifier);
  std::vector<std::pair<std::string, Example>> held;
  std::unordered_map<int32, size_t> holder_of_slot;
  for (auto &entry : reader) {
    size_t place = held.size();
    if (options.buffer_size > 0)
      place = holder_of_slot.emplace(rng.Int(0, options.buffer_size - 1), place)
                  .first->second;
    if (place == held.size())
      held.emplace_back();
    else
      writer.Write(held[place].first, held[place].second);
    held[place] = std::move(entry);
  }
  rng.Shuffle(&held);
  for (const auto &[key, example] : held) writer.Write(key, example);
  const int64 count = writer.Close();
  return {count, count, 0};
}

void ExampleSubsetOptions::Register(OptionsItf *options) {
  RegisterSeed(options, &srand);
  options->Register("n", &n, "Number of examples to keep");
  options->Register("randomize-order", &randomize_order,
                    "Shuffle the examples that are kept");
}

template <typename Example>
ExampleCounts SubsetExampleTable(const ExampleSubsetOptions &options,
                                 const std::string &rspecifier,
                                 const std::string &wspecifier) {
  if (options.n < 0) KALDI_ERR << "--n must not be negative";
  Rng rng(options.srand);
  auto reader = ReadTable<Example>(rspecifier);
  TableWriter<Example> writer(wspecifier);
  std::vector<std::pair<std::string, Example>> sample;
  ExampleCounts counts;
  for (auto &entry : reader) {
    if (++counts.read <= options.n)
      sample.push_back(std::move(entry));
    else if (const uint64 place = rng.Bits() % counts.read;
             place < sample.size())
      sample[place] = std::move(entry);
  }
  if (options.randomize_order) rng.Shuffle(&sample);
  for (const auto &[key, example] : sample) writer.Write(key, example);
  counts.written = writer.Close();
  return counts;
}

#define KALDI_INSTANTIATE(Example)                                             \
  template ExampleCounts CopyExampleTable<Example>(const ExampleCopyOptions &, \
                                                   const std::string &,        \
                                                   Span<const std::string>);   \
  template ExampleCounts ShuffleExampleTable<Example>(                         \
      const ExampleShuffleOptions &, const std::string &,                      \
      const std::string &);                                                    \
  template ExampleCounts SubsetExampleTable<Example>(                          \
      const ExampleSubsetOptions &, const std::string &, const std::string &)
KALDI_INSTANTIATE(NnetExample);
KALDI_INSTANTIATE(NnetChainExample);
#undef KALDI_INSTANTIATE

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
