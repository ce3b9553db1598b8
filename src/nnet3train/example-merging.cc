#include "nnet3train/example-merging.h"

#include <algorithm>
#include <deque>
#include <iomanip>
#include <map>
#include <type_traits>
#include <unordered_map>

#include "nnet3train/minibatch-rule.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Decompressing takes more than reading and writing, and a GPU waits for it.
constexpr int32 kMergingThreads = 3;

const std::vector<NnetIo> &Ios(const NnetExample &example) {
  return example.io;
}
const std::vector<NnetIo> &Ios(const NnetChainExample &example) {
  return example.inputs;
}

bool SameShape(const NnetIo &a, const NnetIo &b) {
  return a.name == b.name && a.features.NumCols() == b.features.NumCols() &&
         a.indexes == b.indexes;
}

bool SameShape(const NnetChainSupervision &a, const NnetChainSupervision &b) {
  return a.name == b.name && a.indexes == b.indexes;
}

template <typename Part>
bool SameShape(const std::vector<Part> &a, const std::vector<Part> &b) {
  return std::equal(
      a.begin(), a.end(), b.begin(), b.end(),
      [](const Part &x, const Part &y) { return SameShape(x, y); });
}

bool SameShape(const NnetExample &a, const NnetExample &b) {
  return SameShape(a.io, b.io);
}

bool SameShape(const NnetChainExample &a, const NnetChainExample &b) {
  return SameShape(a.inputs, b.inputs) && SameShape(a.outputs, b.outputs);
}

// The most rows in any part, which is normally the number of input frames.
template <typename Example>
int32 ExampleSize(const Example &example) {
  size_t size = 0;
  for (const NnetIo &io : Ios(example))
    size = std::max(size, io.indexes.size());
  return static_cast<int32>(size);
}

template <typename Example>
std::vector<NnetIo> MergeIos(Span<const Example> examples, bool compress) {
  KALDI_ASSERT(!examples.Empty());
  std::vector<NnetIo> merged(Ios(examples[0]).size());
  for (size_t i = 0; i < merged.size(); ++i) {
    const NnetIo &first = Ios(examples[0])[i];
    for (const Index &index : first.indexes)
      if (index.n != 0)
        KALDI_ERR << "These examples are already merged; merge them only once";
    NnetIo &io = merged[i];
    io.name = first.name;
    io.indexes.reserve(first.indexes.size() * examples.size);
    std::vector<const GeneralMatrix *> parts;
    for (const Example &example : examples) {
      for (const Index &index : first.indexes)
        io.indexes.push_back(
            {static_cast<int32>(parts.size()), index.t, index.x});
      parts.push_back(&Ios(example)[i].features);
    }
    io.features = AppendRows(parts);
    if (compress) io.features.Compress();
  }
  std::sort(merged.begin(), merged.end(),
            [](const NnetIo &a, const NnetIo &b) { return a.name < b.name; });
  return merged;
}

NnetChainSupervision MergeOutput(Span<const NnetChainExample> examples,
                                 size_t which) {
  const NnetChainSupervision &first = examples[0].outputs[which];
  const auto sequences = static_cast<int32>(examples.size);
  const auto frames = static_cast<int32>(first.indexes.size());
  NnetChainSupervision merged;
  merged.name = first.name;
  merged.indexes.reserve(first.indexes.size() * examples.size);
  for (const Index &index : first.indexes)
    for (int32 n = 0; n < sequences; ++n)
      merged.indexes.push_back({n, index.t, index.x});
  std::vector<const chain::Supervision *> parts;
  for (int32 n = 0; n < sequences; ++n) {
    const NnetChainSupervision &output = examples[n].outputs[which];
    parts.push_back(&output.supervision);
    if (output.deriv_weights.Dim() == 0) continue;
    if (merged.deriv_weights.Dim() == 0) {
      merged.deriv_weights.Resize(sequences * frames);
      merged.deriv_weights.Set(1);
    }
    for (int32 t = 0; t < frames; ++t)
      merged.deriv_weights(t * sequences + n) = output.deriv_weights(t);
  }
  merged.supervision = chain::MergeSupervision(parts);
  return merged;
}

// What became of the examples of one shape.
struct ShapeStats {
  int32 example_size = 0;
  std::map<int32, int64> minibatches_by_size;
  int64 discarded = 0;
};

void PrintSpecificStats(const std::vector<ShapeStats> &shapes) {
  std::ostringstream text;
  for (const ShapeStats &shape : shapes) {
    text << (&shape == shapes.data() ? "" : ",") << shape.example_size << "={";
    for (const auto &[size, count] : shape.minibatches_by_size)
      text << size << "->" << count << ',';
    text << (shape.minibatches_by_size.empty() ? "," : "")
         << "d=" << shape.discarded << '}';
  }
  KALDI_LOG << "Merged specific eg types as follows [input frames={minibatch "
               "size->minibatches,...,d=examples discarded}]:";
  KALDI_LOG << text.str();
}

void PrintAggregateStats(const std::vector<ShapeStats> &shapes) {
  int64 merged = 0, discarded = 0, frames = 0, minibatches = 0, kinds = 0;
  for (const ShapeStats &shape : shapes) {
    int64 examples = 0;
    for (const auto &[size, count] : shape.minibatches_by_size) {
      examples += size * count;
      minibatches += count;
      ++kinds;
    }
    merged += examples;
    discarded += shape.discarded;
    frames += (examples + shape.discarded) * shape.example_size;
  }
  const auto ratio = [](int64 a, int64 b) {
    return b == 0 ? 0.0 : static_cast<double>(a) / static_cast<double>(b);
  };
  const int64 total = merged + discarded;
  KALDI_LOG << std::setprecision(4) << "Processed " << total
            << " egs of avg. size " << ratio(frames, total) << " into "
            << minibatches << " minibatches, discarding "
            << 100 * ratio(discarded, total)
            << "% of egs.  Avg minibatch size was "
            << ratio(merged, minibatches)
            << ", #distinct types of egs/minibatches was " << shapes.size()
            << '/' << kinds;
}

template <typename Example>
class Merger {
 public:
  using Sink = std::function<void(const std::string &key, Example minibatch)>;

  // `sink` runs on the caller's thread, in order.
  Merger(const ExampleMergingOptions &options, Sink sink, int32 num_threads = 1)
      : options_(options),
        rule_(options.minibatch_size),
        sink_(std::move(sink)),
        tasks_(num_threads) {}

  void Accept(const std::string &key, Example example) {
    Group &group = GroupOf(example, options_.multilingual && kIsChain
                                        ? "?lang=" + LanguageOfKey(key)
                                        : "");
    group.last_key = key;
    group.waiting.push_back(std::move(example));
    const auto count = static_cast<int32>(group.waiting.size());
    if (count == rule_.FullSize(group.stats.example_size)) Write(count, &group);
  }

  template <typename Reader>
  void AcceptAll(Reader *reader) {
    tasks_.FinishAfter([&] {
      for (auto &[key, example] : *reader) Accept(key, std::move(example));
    });
  }

  std::vector<ShapeStats> Finish() {
    std::vector<ShapeStats> stats;
    for (Group &group : groups_) {
      while (const int32 count =
                 rule_.SizeUpTo(group.stats.example_size,
                                static_cast<int32>(group.waiting.size())))
        Write(count, &group);
      group.stats.discarded = static_cast<int64>(group.waiting.size());
      stats.push_back(group.stats);
    }

    tasks_.Finish();
    std::stable_sort(stats.begin(), stats.end(),
                     [](const ShapeStats &a, const ShapeStats &b) {
                       return a.example_size < b.example_size;
                     });
    if (written_ == 0 && !groups_.empty())
      KALDI_WARN << "Too few examples for --minibatch-size="
                 << options_.minibatch_size
                 << "; allow smaller sizes with a range such as 1:64";
    return stats;
  }

 private:
  static constexpr bool kIsChain = std::is_same_v<Example, NnetChainExample>;

  struct Group {
    Example shape;  // its first member
    std::string key_suffix;
    std::string last_key;
    std::vector<Example> waiting;
    ShapeStats stats;
  };

  Group &GroupOf(const Example &example, const std::string &key_suffix) {
    const int32 size = ExampleSize(example);
    std::vector<Group *> &candidates = groups_by_size_[size];
    for (Group *group : candidates)
      if (group->key_suffix == key_suffix && SameShape(group->shape, example))
        return *group;
    groups_.push_back({example, key_suffix, "", {}, {size, {}, 0}});
    candidates.push_back(&groups_.back());
    return groups_.back();
  }

  void Write(int32 count, Group *group) {
    const auto first = group->waiting.begin();
    auto examples = std::make_shared<std::vector<Example>>(
        std::make_move_iterator(first), std::make_move_iterator(first + count));
    group->waiting.erase(first, first + count);
    const std::string key = "merged-" + std::to_string(written_++) + "-" +
                            std::to_string(count) + group->key_suffix;
    tasks_.Run([this, examples, key,
                last_key = group->last_key]() -> OrderedTasks::Ending {
      try {
        auto merged = std::make_shared<Example>(
            MergeExamples(Span<const Example>(*examples), options_.compress));
        if constexpr (kIsChain)
          if (options_.multilingual)
            for (NnetChainSupervision &output : merged->outputs)
              output.name = "output-" + LanguageOfKey(key);
        return [this, key, merged] { sink_(key, std::move(*merged)); };
      } catch (...) {
        RethrowWithContext("Merging the examples up to " + last_key);
      }
    });
    ++group->stats.minibatches_by_size[count];
  }

  const ExampleMergingOptions &options_;
  const MinibatchRule rule_;
  const Sink sink_;
  std::deque<Group> groups_;
  std::unordered_map<int32, std::vector<Group *>> groups_by_size_;
  int64 written_ = 0;
  OrderedTasks tasks_;
};

template <typename Example>
void CheckSameShape(Span<const Example> examples) {
  for (const Example &example : examples)
    if (!SameShape(example, examples[0]))
      KALDI_ERR << "Only examples with the same names, indexes and dimensions "
                   "can be merged";
}

}  // namespace

NnetExample MergeExamples(Span<const NnetExample> examples, bool compress) {
  CheckSameShape(examples);
  return {MergeIos(examples, compress)};
}

NnetChainExample MergeExamples(Span<const NnetChainExample> examples,
                               bool compress) {
  CheckSameShape(examples);
  NnetChainExample merged{MergeIos(examples, compress), {}};
  for (size_t i = 0; i < examples[0].outputs.size(); ++i) {
    if (examples[0].outputs[i].supervision.num_sequences != 1)
      KALDI_ERR << "These examples are already merged; merge them only once";
    merged.outputs.push_back(MergeOutput(examples, i));
  }
  return merged;
}

std::string LanguageOfKey(const std::string &key) {
  const size_t query = key.rfind('?');
  if (query == std::string::npos) return "";
  const std::string fields = "&" + key.substr(query + 1), name = "&lang=";
  const size_t field = fields.find(name);
  if (field == std::string::npos) return "";
  const size_t first = field + name.size();
  return fields.substr(first, fields.find('&', first) - first);
}

void MergeExampleList(const ExampleMergingOptions &options,
                      std::vector<NnetChainExample> examples,
                      const ChainExampleSink &sink) {
  Merger<NnetChainExample> merger(options, sink);
  for (size_t i = 0; i < examples.size(); ++i)
    merger.Accept("number " + std::to_string(i), std::move(examples[i]));
  merger.Finish();
}

void ExampleMergingOptions::Register(OptionsItf *options) {
  options->Register(
      "minibatch-size", &minibatch_size,
      "Examples per minibatch: a size (64) or sizes and ranges (1:16,32,64). "
      "The largest is used until the input ends; the others take what is left, "
      "and any rest is discarded. To depend on the number of input frames, "
      "write 100=64,128/200=32,64: the nearest length applies");
  options->Register("compress", &compress,
                    "Compress the merged features, which is lossy");
  options->Register("multilingual-eg", &multilingual,
                    "For chain examples with keys like utt?lang=NAME: keep "
                    "languages apart, name their output output-NAME, and put "
                    "?lang=NAME on the merged keys");
  options->RegisterIgnored("discard-partial-minibatches",
                           std::string("deprecated"));
  options->RegisterIgnored("measure-output-frames", std::string("deprecated"));
}

template <typename Example>
int64 MergeExampleTable(const ExampleMergingOptions &options,
                        const std::string &rspecifier,
                        const std::string &wspecifier) {
  auto reader = ReadTable<Example>(rspecifier);
  TableWriter<Example> writer(wspecifier);
  Merger<Example> merger(
      options,
      [&](const std::string &key, const Example &minibatch) {
        writer.Write(key, minibatch);
      },
      std::min(kMergingThreads, NumUsableCores()));
  merger.AcceptAll(&reader);
  const std::vector<ShapeStats> stats = merger.Finish();
  const int64 num_written = writer.Close();
  PrintSpecificStats(stats);
  PrintAggregateStats(stats);
  return num_written;
}

template int64 MergeExampleTable<NnetExample>(const ExampleMergingOptions &,
                                              const std::string &,
                                              const std::string &);
template int64 MergeExampleTable<NnetChainExample>(
    const ExampleMergingOptions &, const std::string &, const std::string &);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
