#include "cudadecoder/link-history.h"

#include <algorithm>

#include "cudadecoder/search-kernels.h"
#include "cudadecoder/traceback.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Most utterances end before this, and are pruned only once.
constexpr size_t kFirstPruningBytes = size_t{1} << 20;

// With less slack than a vector leaves by itself.
template <typename T>
void Resize(size_t size, std::vector<T> *values) {
  if (size > values->capacity()) values->reserve(size + size / 4 + 256);
  values->resize(size);
}

}  // namespace

LinkHistory::LinkHistory(const search::Launch &launch, size_t budget_bytes,
                         std::shared_ptr<const WordBoosts> boosts)
    : launch_(launch),
      boosts_(std::move(boosts)),
      budget_bytes_(budget_bytes),
      next_pruning_bytes_(std::min(kFirstPruningBytes, budget_bytes)) {}

size_t LinkHistory::Bytes() const {
  return frames_.size() * sizeof(search::Frame) +
         heads_.size() * search::kLinkBytes;
}

void LinkHistory::Append(const search::Memory &memory, search::Extent count) {
  const auto base = static_cast<uint32>(heads_.size());
  KALDI_ASSERT(count.links < search::kNone / 2 - base);
  for (uint32 t = frames_.empty() ? 0 : 1; t < count.frames; ++t) {
    const search::Frame &frame = memory.frames[t];
    frames_.push_back({base + frame.first_link, base + frame.first_epsilon_link,
                       frame.num_tokens});
  }
  Resize(base + count.links, &heads_);
  Resize(base + count.links, &tails_);
  std::copy_n(memory.heads, count.links, heads_.data() + base);
  std::copy_n(memory.tails, count.links, tails_.data() + base);
  tokens_.assign(memory.tokens, memory.tokens + count.tokens);
}

search::Progress LinkHistory::Prune(Ending ending) {
  const bool is_last = ending != Ending::kNotYet;
  search::Progress progress{};
  progress.num_frames = static_cast<uint32>(frames_.size());
  progress.num_links = static_cast<uint32>(heads_.size());
  progress.num_tokens = frames_.back().num_tokens;
  uint32 most_tokens = 1;
  uint32 end = progress.num_links;
  for (auto frame = frames_.rbegin(); frame != frames_.rend();
       end = frame++->first_link) {
    progress.most_links_in_a_frame =
        std::max(progress.most_links_in_a_frame, end - frame->first_link);
    most_tokens = std::max(most_tokens, frame->num_tokens);
  }
  std::vector<search::Slot> slots(size_t{2} * most_tokens);
  const uint32 capacity = progress.num_links + progress.most_links_in_a_frame +
                          2 * progress.num_tokens;
  Resize(capacity, &heads_);
  Resize(capacity, &tails_);
  if (is_last) frames_.emplace_back();
  search::Task task{View(), capacity, {most_tokens, slots.data(), nullptr}};
  task.progress = progress;
  task.is_last = is_last;
  task.settles = !is_last;
  task.ignores_finals = ending != Ending::kInFinalStates;
  search::RunTasks(Stream(), launch_, {&task, 1});
  KALDI_ASSERT(task.progress.outcome == search::Outcome::kOk);
  heads_.resize(task.progress.num_links);
  tails_.resize(task.progress.num_links);
  return task.progress;
}

void LinkHistory::KeepToBudget() {
  if (Bytes() <= next_pruning_bytes_) return;
  // The rest is room for the time until the next pruning.
  const size_t most_kept = budget_bytes_ / 4 * 3;
  const bool is_over = Bytes() > budget_bytes_;
  Prune(Ending::kNotYet);
  while (is_over && Bytes() > most_kept && launch_.lattice_beam > 0) {
    constexpr float kWidestRetry = 16, kNarrowest = 0.5f;
    const float beam = std::min(0.75f * launch_.lattice_beam, kWidestRetry);
    launch_.lattice_beam = beam < kNarrowest ? 0 : beam;
    ++num_narrowings_;
    Prune(Ending::kNotYet);
  }
  is_full_ = is_over && Bytes() > most_kept;
  next_pruning_bytes_ = std::max(kFirstPruningBytes, 2 * Bytes());
  if (!is_full_)
    next_pruning_bytes_ = std::min(next_pruning_bytes_, budget_bytes_);
}

void LinkHistory::TraceBack(uint32 token,
                            const std::function<bool(uint32)> &visit) {
  if (!frames_.empty())
    search::TraceOnHost(View(), static_cast<uint32>(frames_.size()),
                        static_cast<uint32>(heads_.size()), token, visit);
}

RawLattice LinkHistory::Finish(bool use_finals, bool *reached_final) {
  KALDI_ASSERT(!frames_.empty() && tokens_.size() == frames_.back().num_tokens);
  const search::Progress progress =
      Prune(use_finals ? Ending::kInFinalStates : Ending::kAnywhere);
  if (reached_final) *reached_final = progress.reached_final;
  RawLattice lattice;
  lattice.arcs.resize(progress.num_links);
  const search::Export all{frames_.data(),     heads_.data(),
                           tails_.data(),      progress.num_frames,
                           progress.num_links, progress.reached_final,
                           lattice.arcs.data()};
  search::ExportArcs(Stream(), launch_.graph, {&all, 1}, progress.num_links);
  if (boosts_)
    for (RawLattice::Arc &arc : lattice.arcs)
      arc.graph_cost -= boosts_->View().Of(arc.word);
  *this = {};
  std::vector<int32> numbers;
  search::NumberStates(progress, &numbers, &lattice);
  return lattice;
}

}  // namespace cortado
}  // namespace kaldi
