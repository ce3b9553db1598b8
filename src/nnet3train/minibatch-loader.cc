#include "nnet3train/minibatch-loader.h"

#include <future>

#include "util/entry-context.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr size_t kExamplesAhead = 4;
// One running, one queued behind it, one ready and one being staged.
constexpr size_t kStagedMinibatches = 4;

void NameOutputsByLanguage(const std::string &key, NnetChainExample *example) {
  const std::string language = LanguageOfKey(key);
  for (NnetChainSupervision &output : example->outputs)
    output.name = "output-" + (language.empty() ? "default" : language);
}

}  // namespace

MinibatchLoader::MinibatchLoader(ExampleKind kind, std::string rspecifier)
    : rspecifier_(std::move(rspecifier)),
      entries_(kExamplesAhead),
      reader_(kind == ExampleKind::kChain
                  ? &MinibatchLoader::ReadAll<NnetChainExample>
                  : &MinibatchLoader::ReadAll<NnetExample>,
              this) {}

MinibatchLoader::MinibatchLoader(
    std::string name, std::function<void(const ExampleSink &)> produce)
    : rspecifier_(std::move(name)),
      entries_(kExamplesAhead),
      reader_(&MinibatchLoader::Produce, this, std::move(produce)) {}

void MinibatchLoader::Produce(
    const std::function<void(const ExampleSink &)> &produce) {
  try {
    produce([this](const std::string &key, AnyExample minibatch) {
      entries_.Push({key, std::move(minibatch)});
    });
    entries_.Close();
  } catch (...) {
    entries_.Close(std::current_exception());
  }
}

MinibatchLoader::~MinibatchLoader() {
  entries_.Close();
  reader_.join();
}

template <typename Example>
void MinibatchLoader::ReadAll() {
  try {
    for (auto &[key, example] : ReadTable<Example>(rspecifier_))
      if (!entries_.Push({key, std::move(example)})) return;
    entries_.Close();
  } catch (...) {
    entries_.Close(std::current_exception());
  }
}

void MinibatchLoader::Feed(const Stream &stream, const Nnet &nnet,
                           const StagingOptions &options,
                           MinibatchConsumer *consumer) {
  std::array<Minibatch, kStagedMinibatches> minibatches;
  BoundedQueue<Minibatch *> idle(minibatches.size()),
      staged(minibatches.size());
  for (Minibatch &minibatch : minibatches) idle.Push(&minibatch);
  const std::future<void> stager = std::async(std::launch::async, [&] {
    try {
      for (int64 number = 0; std::optional<Entry> entry = entries_.Pop();
           ++number) {
        Minibatch *minibatch = idle.Pop().value_or(nullptr);
        if (!minibatch) break;
        minibatch->key = entry->key;
        minibatch->number = number;
        if (options.names_outputs_by_language)
          NameOutputsByLanguage(entry->key,
                                &std::get<NnetChainExample>(entry->example));
        WithEntryContext("Minibatch", entry->key, rspecifier_, [&] {
          std::visit(
              [&](const auto &example) {
                minibatch->Stage(stream.Kind(), nnet, options, example);
              },
              entry->example);
        });
        staged.Push(minibatch);
      }
      staged.Close();
    } catch (...) {
      staged.Close(std::current_exception());
    }
  });

  const auto account = [&](Minibatch *minibatch) {
    minibatch->done.Wait();
    WithEntryContext("Minibatch", minibatch->key, rspecifier_,
                     [&] { consumer->Account(*minibatch); });
    idle.Push(minibatch);
  };
  Minibatch *running = nullptr;
  try {
    while (Minibatch *next = staged.Pop().value_or(nullptr)) {
      WithEntryContext("Minibatch", next->key, rspecifier_,
                       [&] { consumer->Queue(next); });
      next->done.Record(stream);
      if (running) account(running);
      running = next;
    }
    if (running) account(running);
  } catch (...) {
    idle.Close();
    entries_.Close();
    stream.Wait();  // queued transfers still use the minibatches
    throw;
  }
  if (!running)
    KALDI_ERR << "There are no examples in " << rspecifier_
              << ". If they are merged on the way, a smaller --minibatch-size "
                 "keeps more.";
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
