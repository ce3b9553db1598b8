#include "cudapipeline/stream-decoder.h"

#include <algorithm>

#include "cudapipeline/static-search.h"
#include "device/cu-allocator.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A whole step, unless that would take over an eighth of the budget.
int32 ChunksSearchedAtOnce(const StreamDecoder::Setup &setup, int32 step) {
  const CuMemoryAllocator *allocator = setup.device.Allocator();
  constexpr int32 kOnCpu = 4;  // for one wide search
  const int32 wanted = setup.sized_for == DeviceKind::kGpu ? step : kOnCpu;
  if (!allocator) return wanted;
  const size_t each = StreamingSearch::UsualWorkspaceBytes(
      setup.config.decoder_opts.SearchOptions(1));
  return static_cast<int32>(
      std::clamp<size_t>(allocator->BudgetBytes() / 8 / each, 1, wanted));
}

bool IsLackOfMemory(const std::exception &error) {
  return dynamic_cast<const OutOfMemoryError *>(&error) ||
         dynamic_cast<const std::bad_alloc *>(&error);
}

std::vector<bool> SilentTransitions(const TransitionModel &model,
                                    const OnlineEndpointConfig &rules) {
  return rules.silence_phones.empty()
             ? std::vector<bool>()
             : TransitionsOfPhones(model, rules.SilencePhones());
}

std::unique_ptr<ChannelSearch> NewSearch(const Stream &stream,
                                         const StreamDecoder::Setup &setup,
                                         int32 step) {
  const StreamingSearchConfig &search = setup.config.decoder_opts;
  std::vector<bool> is_silence =
      SilentTransitions(setup.models.transitions, search.endpointing_config);
  if (auto *const *graph = std::get_if<LookaheadGraph *>(&setup.graph))
    return NewLookaheadSearch(stream, *graph, setup.config,
                              std::move(is_silence));
  return NewStaticSearch(
      stream, *std::get<const SearchGraph *>(setup.graph),
      search.SearchOptions(setup.config.compute_opts.acoustic_scale),
      search.budget, std::move(is_silence), ChunksSearchedAtOnce(setup, step));
}

bool HasFailed(const StreamDecoder::Job &job) {
  return !job.segments.empty() && !job.segments.back().error.empty();
}

}  // namespace

StreamDecoder::StreamDecoder(const Setup &setup)
    : stream_(setup.device.NewStream()),
      endpoint_rules_(setup.config.decoder_opts.endpointing_config),
      reset_on_endpoint_(setup.config.reset_on_endpoint),
      frame_seconds_(setup.models.FrameSeconds(
          setup.config.compute_opts.frame_subsampling_factor)),
      scratch_(stream_),
      scorer_(stream_, setup.network, setup.models, setup.config,
              setup.sized_for) {
  {
    const DeviceBuffer<char> channels(
        stream_, scorer_.MostInAStep() * scorer_.ChannelBytes(),
        "stream channels");
    const ScratchMemory::Scope scope(&scratch_);
    scorer_.RehearseLargestStep(channels.Data());
  }
  // The lists of work that the network and the search upload.
  constexpr size_t kListBytes = size_t{2} << 20;
  scratch_.FitLatestScope(kListBytes, "front end scratch");
  search_ = NewSearch(stream_, setup, scorer_.MostInAStep());
}

StreamDecoder::Channel StreamDecoder::NewChannel(char *memory) const {
  Channel channel;
  channel.search_ = search_->NewChannel(memory);
  channel.scorer_ = scorer_.NewChannel(memory + search_->ChannelBytes());
  channel.settings_ = std::make_shared<StreamSettings>();
  return channel;
}

void StreamDecoder::Channel::Release() {
  scorer_ = {};
  search_->Restart();
  segment_settings_ = nullptr;
  at_endpoint_ = false;
}

ChannelSearch::Channel *StreamDecoder::SearchOf(Channel *channel) {
  if (!channel->segment_settings_) {
    channel->search_->Begin(*channel->settings_);
    channel->segment_settings_ = channel->settings_;
  }
  return channel->search_.get();
}

void StreamDecoder::FailAll(const std::vector<Job *> &jobs,
                            const std::exception &error) {
  for (Job *job : jobs) Fail(job, error.what(), IsLackOfMemory(error));
  try {
    stream_.Wait();
  } catch (const std::exception &) {
    // The device has failed, which the jobs have been told.
  }
}

void StreamDecoder::Fail(Job *job, const std::string &error,
                         bool lacked_memory) {
  if (HasFailed(*job)) return;
  EndedSegment &segment = job->segments.emplace_back();
  segment.first_frame = job->channel->first_frame_;
  segment.is_last = job->is_done = true;
  segment.error = error;
  segment.lacked_memory = lacked_memory;
  job->channel->Release();
}

bool StreamDecoder::Feed(Job *job) {
  if (job->input.settings)
    job->channel->settings_ = std::move(job->input.settings);
  try {
    job->is_done = !scorer_.Feed(&job->channel->scorer_, &job->input);
  } catch (const std::exception &error) {
    Fail(job, error.what(), IsLackOfMemory(error));
  }
  return !job->is_done;
}

void StreamDecoder::Step(const std::vector<Job *> &jobs) {
  std::vector<StreamingScorer::Step> steps;
  for (Job *job : jobs) steps.push_back({&job->channel->scorer_, &job->input});
  try {
    const std::vector<MatrixView<const float>> scores = scorer_.Score(steps);
    std::vector<ChannelSearch::Chunk> chunks;
    for (size_t i = 0; i < jobs.size(); ++i)
      chunks.push_back({SearchOf(jobs[i]->channel), scores[i]});
    search_->AdvanceAndWait(chunks);
  } catch (const std::exception &error) {
    return FailAll(jobs, error);
  }
  for (Job *job : jobs) {
    const ChannelSearch::Failure failure = job->channel->search_->GetFailure();
    if (!failure.error.empty()) {
      Fail(job, failure.error, failure.lacked_memory);
    } else {
      Feed(job);
    }
  }
}

std::vector<StreamDecoder::Job *> StreamDecoder::TraceAndWait(
    const std::vector<Job *> &jobs) {
  std::vector<ChannelSearch::Channel *> searches;
  std::vector<Job *> traced, ending;
  for (Job *job : jobs) {
    Channel &channel = *job->channel;
    const HostFrontEnd *host = channel.scorer_.OnHost();
    if (channel.BestPath().NumFrames() == channel.search_->NumFramesDecoded())
      continue;
    if (!(ResetsOnEndpoint(channel) || (host && host->WeightsSilence()) ||
          channel.search_->IsFull() ||
          (job->wants_path && job->is_done && !job->input.is_last)))
      continue;
    searches.push_back(channel.search_.get());
    traced.push_back(job);
  }
  search_->TraceAndWait(searches, false);
  for (Job *job : traced) {
    Channel &channel = *job->channel;
    const RunningBestPath &path = channel.BestPath();
    if (HostFrontEnd *host = channel.scorer_.OnHost();
        host && host->WeightsSilence())
      host->FollowPath(channel.first_frame_, path);
    const auto &own_rules = channel.settings_->endpoint_rules;
    channel.at_endpoint_ = EndpointDetected(
        own_rules ? *own_rules : endpoint_rules_, path.NumFrames(),
        path.TrailingSilenceFrames(), static_cast<float>(frame_seconds_),
        path.FinalRelativeCost());
    if ((ResetsOnEndpoint(channel) && channel.at_endpoint_) ||
        channel.search_->IsFull())
      ending.push_back(job);
  }
  return ending;
}

// Whether the input has ended may be known sooner or later, depending on its
// parts. So that this changes no result, an endpoint or a full channel ends a
// segment even then, and an empty one follows.
void StreamDecoder::Conclude(const std::vector<Job *> &jobs) {
  try {
    EndSegments(TraceAndWait(jobs));
    std::vector<Job *> ending;
    for (Job *job : jobs) {
      if (!job->is_done || HasFailed(*job) ||
          !(job->input.is_last || job->input.ends_segment))
        continue;
      job->channel->at_endpoint_ = false;
      ending.push_back(job);
    }
    EndSegments(ending);
    for (Job *job : ending) {
      if (!job->input.is_last) continue;
      job->segments.back().is_last = true;
      job->channel->Release();
    }
  } catch (const std::exception &error) {
    FailAll(jobs, error);
  }
}

void StreamDecoder::EndSegments(const std::vector<Job *> &jobs) {
  if (jobs.empty()) return;
  std::vector<ChannelSearch::Channel *> searches;
  std::vector<ChannelSearch::Ending> endings;
  for (Job *job : jobs) {
    searches.push_back(SearchOf(job->channel));
    endings.push_back({searches.back(), job->wants_lattices});
  }
  search_->TraceAndWait(searches, true);
  std::vector<EndedSegment> segments(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    Channel &channel = *jobs[i]->channel;
    EndedSegment &segment = segments[i];
    segment.first_frame = channel.first_frame_;
    segment.num_frames = channel.search_->NumFramesDecoded();
    segment.at_endpoint = ResetsOnEndpoint(channel) && channel.at_endpoint_;
    segment.words = channel.BestPath().Words();
  }
  std::vector<SearchedSegment> searched = search_->EndAndWait(endings);
  for (size_t i = 0; i < jobs.size(); ++i) {
    Channel &channel = *jobs[i]->channel;
    static_cast<SearchedSegment &>(segments[i]) = std::move(searched[i]);
    segments[i].settings = std::move(channel.segment_settings_);
    channel.first_frame_ += segments[i].num_frames;
    channel.at_endpoint_ = false;
    jobs[i]->segments.push_back(std::move(segments[i]));
  }
}

bool StreamDecoder::AdvanceAndWait(Span<Job> jobs) {
  // Bounds the segments that a long input leaves before the caller takes them.
  constexpr int kMostRounds = 16;
  std::vector<Job *> ready, idle;
  for (Job &job : jobs)
    if (!job.is_done) (Feed(&job) ? ready : idle).push_back(&job);
  const auto in_steps = [this](const std::vector<Job *> &all, auto work) {
    const size_t most = scorer_.MostInAStep();
    for (size_t first = 0; first < all.size(); first += most) {
      const ScratchMemory::Scope scope(&scratch_);
      work({all.begin() + first,
            all.begin() + std::min(first + most, all.size())});
    }
  };
  for (int round = 0; round < kMostRounds && !ready.empty(); ++round) {
    in_steps(ready, [this](const std::vector<Job *> &group) {
      Step(group);
      Conclude(group);
    });
    ready.erase(std::remove_if(ready.begin(), ready.end(),
                               [](const Job *job) { return job->is_done; }),
                ready.end());
  }
  in_steps(idle, [this](const std::vector<Job *> &group) { Conclude(group); });
  return ready.empty();
}

void WarnOfLosses(const std::string &stream_name,
                  const StreamDecoder::EndedSegment &segment) {
  if (segment.num_narrowings > 0)
    KALDI_WARN
        << "The lattice beam of " << stream_name << " was narrowed "
        << segment.num_narrowings << " times, to " << segment.lattice_beam
        << ", to stay within --max-channel-mem. Its best path is unchanged.";
  if (segment.was_cut)
    KALDI_WARN << "A segment of " << stream_name << " was ended at frame "
               << segment.first_frame + segment.num_frames
               << ", perhaps within a word, to stay within --max-channel-mem. "
                  "Use --reset-on-endpoint for such long streams.";
}

void StreamDecoder::WarmUp() {
  scorer_.WarmUp();
  constexpr int kChunks = 4;
  const std::vector<float> silence(static_cast<size_t>(kChunks) *
                                   scorer_.SamplesPerChunk());
  const DeviceBuffer<char> memory(stream_, ChannelBytes(), "stream channels");
  Channel channel = NewChannel(memory.Data());
  Job job{&channel, {StreamInput::kAudio, silence}};
  job.input.is_last = true;
  while (!AdvanceAndWait({&job, 1})) continue;
}

}  // namespace cortado
}  // namespace kaldi
