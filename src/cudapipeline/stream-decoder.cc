#include "cudapipeline/stream-decoder.h"

#include <algorithm>

#include "device/pool-size.h"

namespace kaldi {
inline namespace cortado {

namespace {

// About what a GPU searches at once. The CPU's products would round differently
// in a batch.
size_t MostInAStep(DeviceKind kind, const OnlinePipelineConfig &config) {
  constexpr int32 kMostStreams = 256, kMostFrames = 1 << 15;
  if (kind == DeviceKind::kCpu) return 1;
  return FitToBudget(
      std::clamp(
          kMostFrames / std::max(1, config.compute_opts.frames_per_chunk), 1,
          kMostStreams),
      kind);
}

std::vector<bool> SilentTransitions(const TransitionModel &model,
                                    const OnlineEndpointConfig &rules) {
  return rules.silence_phones.empty()
             ? std::vector<bool>()
             : TransitionsOfPhones(model, rules.SilencePhones());
}

bool HasFailed(const StreamDecoder::Job &job) {
  return !job.segments.empty() && !job.segments.back().error.empty();
}

}  // namespace

StreamDecoder::StreamDecoder(const ComputeDevice &device,
                             const RecognizerModels &models,
                             const SearchGraph &graph,
                             const OnlinePipelineConfig &config)
    : stream_(device.kind),
      endpoint_rules_(config.decoder_opts.endpointing_config),
      reset_on_endpoint_(config.reset_on_endpoint),
      frame_seconds_(
          static_cast<double>(models.features.features.framing.shift) *
          config.compute_opts.frame_subsampling_factor /
          models.features.GetSamplingFrequency()),
      most_in_a_step_(MostInAStep(device.kind, config)),
      scorer_(stream_, device.precision, models, config),
      search_(
          stream_, graph,
          config.decoder_opts.SearchOptions(config.compute_opts.acoustic_scale),
          config.decoder_opts.budget,
          SilentTransitions(models.transitions, endpoint_rules_)) {}

void StreamDecoder::Fail(Job *job, const std::string &error) {
  if (HasFailed(*job)) return;
  EndedSegment &segment = job->segments.emplace_back();
  segment.first_frame = job->channel->first_frame_;
  segment.is_last = job->is_done = true;
  segment.error = error;
  *job->channel = {};
}

bool StreamDecoder::Feed(Job *job) {
  try {
    job->is_done = !scorer_.Feed(&job->channel->scorer_, &job->input);
  } catch (const std::exception &error) {
    Fail(job, error.what());
  }
  return !job->is_done;
}

void StreamDecoder::Step(const std::vector<Job *> &jobs) {
  std::vector<StreamingScorer::Step> steps;
  for (Job *job : jobs) steps.push_back({&job->channel->scorer_, &job->input});
  try {
    const std::vector<MatrixView<const float>> scores = scorer_.Score(steps);
    std::vector<StreamingSearch::Chunk> chunks;
    for (size_t i = 0; i < jobs.size(); ++i)
      chunks.push_back({&jobs[i]->channel->search_, scores[i]});
    search_.AdvanceAndWait(chunks);
  } catch (const std::exception &error) {
    for (Job *job : jobs) Fail(job, error.what());
    return;
  }
  for (Job *job : jobs) {
    if (const char *problem = ProblemOf(job->channel->search_.GetStatus())) {
      Fail(job, std::string("The search failed, since ") + problem + ".");
    } else {
      Feed(job);
    }
  }
}

// Whether the input has ended may be known sooner or later, depending on its
// parts. So that this changes no result, an endpoint or a full channel ends a
// segment even then, and an empty one follows.
void StreamDecoder::Conclude(const std::vector<Job *> &jobs) {
  try {
    std::vector<StreamingSearch::TraceRequest> requests;
    std::vector<Job *> traced, ending;
    for (Job *job : jobs) {
      Channel &channel = *job->channel;
      const HostFrontEnd *host = channel.scorer_.OnHost();
      if (channel.BestPath().NumFrames() == channel.search_.NumFramesDecoded())
        continue;
      if (!(reset_on_endpoint_ || (host && host->WeightsSilence()) ||
            channel.search_.History().IsFull() ||
            (job->wants_path && job->is_done && !job->input.is_last)))
        continue;
      requests.push_back({&channel.search_, false});
      traced.push_back(job);
    }
    search_.TraceAndWait(requests);
    for (Job *job : traced) {
      Channel &channel = *job->channel;
      const RunningBestPath &path = channel.BestPath();
      if (HostFrontEnd *host = channel.scorer_.OnHost();
          host && host->WeightsSilence())
        host->FollowPath(channel.first_frame_, path);
      channel.at_endpoint_ = EndpointDetected(
          endpoint_rules_, path.NumFrames(), path.TrailingSilenceFrames(),
          static_cast<float>(frame_seconds_), path.FinalRelativeCost());
      if ((reset_on_endpoint_ && channel.at_endpoint_) ||
          channel.search_.History().IsFull())
        ending.push_back(job);
    }
    EndSegments(ending);
    ending.clear();
    for (Job *job : jobs) {
      if (!job->is_done || !job->input.is_last || HasFailed(*job)) continue;
      job->channel->at_endpoint_ = false;
      ending.push_back(job);
    }
    EndSegments(ending);
    for (Job *job : ending) {
      job->segments.back().is_last = true;
      *job->channel = {};
    }
  } catch (const std::exception &error) {
    for (Job *job : jobs) Fail(job, error.what());
  }
}

void StreamDecoder::EndSegments(const std::vector<Job *> &jobs) {
  std::vector<StreamingSearch::TraceRequest> requests;
  for (Job *job : jobs) requests.push_back({&job->channel->search_, true});
  search_.TraceAndWait(requests);
  std::vector<EndedSegment> segments(jobs.size());
  std::vector<StreamingChannel *> wanted;
  for (size_t i = 0; i < jobs.size(); ++i) {
    Channel &channel = *jobs[i]->channel;
    EndedSegment &segment = segments[i];
    const LinkHistory &history = channel.search_.History();
    segment.first_frame = channel.first_frame_;
    segment.num_frames = channel.search_.NumFramesDecoded();
    segment.at_endpoint = reset_on_endpoint_ && channel.at_endpoint_;
    segment.words = channel.BestPath().Words();
    segment.num_narrowings = history.NumNarrowings();
    segment.lattice_beam = history.LatticeBeam();
    segment.was_cut = history.IsFull();
    if (jobs[i]->wants_lattices) wanted.push_back(&channel.search_);
  }
  std::vector<LinkHistory> histories =
      search_.HistoriesToHost(wanted, StreamingSearch::kReleaseChannels);
  for (size_t i = 0, next = 0; i < jobs.size(); ++i) {
    Channel &channel = *jobs[i]->channel;
    if (jobs[i]->wants_lattices)
      segments[i].history = std::move(histories[next++]);
    channel.search_ = {};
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
  for (int round = 0; round < kMostRounds && !ready.empty(); ++round) {
    for (size_t first = 0; first < ready.size(); first += most_in_a_step_) {
      const Span<Job *> part(&ready[first],
                             std::min(most_in_a_step_, ready.size() - first));
      std::vector<Job *> group(part.begin(), part.end());
      Step(group);
      group.insert(group.end(), idle.begin(), idle.end());
      idle.clear();
      Conclude(group);
    }
    ready.erase(std::remove_if(ready.begin(), ready.end(),
                               [](const Job *job) { return job->is_done; }),
                ready.end());
  }
  Conclude(idle);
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
  // Work becomes a graph when it is queued a second time.
  constexpr int kPasses = 2, kChunks = 4;
  constexpr size_t kMostStreams = 64;
  const std::vector<float> silence(static_cast<size_t>(kChunks) *
                                   scorer_.SamplesPerChunk());
  for (int pass = 0; pass < kPasses; ++pass) {
    std::vector<Channel> channels(
        pass == 0 ? 1 : std::min(kMostStreams, most_in_a_step_));
    std::vector<Job> jobs;
    for (Channel &channel : channels) {
      jobs.push_back({&channel, {StreamInput::kAudio, silence}});
      jobs.back().input.is_last = true;
    }
    while (!AdvanceAndWait(jobs)) continue;
  }
}

}  // namespace cortado
}  // namespace kaldi
