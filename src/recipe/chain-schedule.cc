#include "recipe/chain-schedule.h"

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "nnet3/config-line.h"
#include "nnet3/nnet-edits.h"
#include "nnet3/nnet-utils.h"
#include "nnet3train/example-edit.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"
#include "util/progress-log.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

ScheduledIteration ParseIteration(ConfigLine *line) {
  ScheduledIteration iteration;
  iteration.number = line->Require<int32>("number");
  iteration.learning_rate = line->Require<float>("learning-rate");
  iteration.max_param_change = line->Require<float>("max-param-change");
  iteration.minibatch_size = line->Require<std::string>("minibatch-size");
  iteration.archives = line->Require<std::vector<int32>>("archives");
  iteration.frame_shifts = line->Require<std::vector<int32>>("frame-shifts");
  line->Get("shrink", &iteration.shrink);
  line->Get("average", &iteration.average);
  line->Get("diagnose", &iteration.diagnose);
  line->Get("keep", &iteration.keep);
  line->Get("edits", &iteration.edits);
  line->CheckAllUsed();
  if (iteration.archives.empty() ||
      iteration.archives.size() != iteration.frame_shifts.size())
    KALDI_ERR << "Iteration " << iteration.number
              << " needs a frame shift for each archive.";
  return iteration;
}

struct Job {
  Nnet nnet;
  double objective = 0;
};

void Train(const ChainScheduleRunner &run, const ScheduledIteration &iteration,
           size_t index, Job *job) {
  const uint64 seed =
      RandomBits(run.trainer.srand, uint64{1000} * iteration.number + index);
  const std::string archive = "ark:" + run.egs_dir + "/cegs." +
                              std::to_string(iteration.archives[index]) +
                              ".ark";
  MinibatchLoader loader(archive, [&](const ChainExampleSink &sink) {
    std::vector<NnetChainExample> examples;
    for (auto &entry : ReadTable<NnetChainExample>(archive)) {
      ShiftTimes(iteration.frame_shifts[index], &entry.second);
      examples.push_back(std::move(entry.second));
    }
    Rng(seed).Shuffle(&examples);
    MergeExampleList({iteration.minibatch_size}, std::move(examples), sink);
  });
  NnetTrainerOptions options = run.trainer;
  options.srand = static_cast<int32>(seed >> 33);
  options.max_param_change = iteration.max_param_change;
  options.l2_regularize_factor /= static_cast<float>(iteration.archives.size());
  const Stream stream(run.device.kind, Stream::kHighPriority);
  NnetTrainer trainer(stream, run.device.training_precision, options,
                      &run.chain, &job->nnet);
  loader.Feed(stream, job->nnet, run.staging, &trainer);
  trainer.CopyToHost();
  OutputScore total;
  for (const auto &[name, log] : trainer.Objectives())
    if (name == "output") total = log.Total();
  job->objective = total.objective / total.weight;
}

// Averages the jobs that are not far behind the best, or takes the best.
Job Join(std::vector<Job> jobs, bool average) {
  constexpr double kFarBehind = 1;
  std::stable_sort(jobs.begin(), jobs.end(), [](const Job &a, const Job &b) {
    return a.objective > b.objective;
  });
  size_t count = 1;
  while (average && count < jobs.size() &&
         jobs[count].objective >= jobs[0].objective - kFarBehind)
    ++count;
  if (average && count < jobs.size())
    KALDI_WARN << "Leaving out " << jobs.size() - count
               << " jobs that did far worse than the best.";
  const float share = 1.0f / static_cast<float>(count);
  Job result{std::move(jobs[0].nnet), share * jobs[0].objective};
  ScaleNnet(share, &result.nnet);
  for (size_t i = 1; i < count; ++i) {
    AddNnet(jobs[i].nnet, share, &result.nnet);
    result.objective += share * jobs[i].objective;
  }
  return result;
}

}  // namespace

std::vector<ScheduledIteration> ReadSchedule(const std::string &rxfilename) {
  std::vector<ScheduledIteration> schedule;
  ReadFrom(rxfilename, [&](std::istream &is) {
    for (ConfigLine &line : ReadConfigLines(is))
      schedule.push_back(ParseIteration(&line));
    if (schedule.empty()) KALDI_ERR << "The schedule has no iterations.";
  });
  return schedule;
}

void ChainScheduleRunner::Run(const std::vector<ScheduledIteration> &schedule,
                              Nnet nnet) const {
  const Stream stream(device.kind);
  std::vector<ExampleEvaluation> samples;
  for (const char *name : {"train", "valid"})
    samples.emplace_back(stream, device.precision, &chain, staging,
                         "ark:" + egs_dir + '/' + name + "_diagnostic.cegs",
                         "1:64");
  // One job keeps a GPU busy.
  const auto num_threads = [this](size_t count) {
    return device.kind == DeviceKind::kCpu ? static_cast<int32>(count) : 1;
  };
  const auto file_of = [this](int32 number) {
    return model_dir + '/' + std::to_string(number) + ".raw";
  };
  ProgressLog progress(static_cast<int64>(schedule.size()), "iterations");
  for (const ScheduledIteration &iteration : schedule) {
    SetLearningRate(iteration.learning_rate, &nnet);
    NnetEditOptions changes;
    changes.edits = iteration.edits;
    changes.scale = iteration.shrink;
    changes.ApplyEdits(&nnet);
    changes.ApplyScale(&nnet);
    std::vector<Job> jobs(iteration.archives.size(), Job{nnet});
    ParallelFor(num_threads(jobs.size()), jobs.size(),
                [&](size_t i) { Train(*this, iteration, i, &jobs[i]); });
    Job joined = Join(std::move(jobs), iteration.average);
    nnet = std::move(joined.nnet);

    const std::string table_name = model_dir + "/objectives.tsv";
    std::ofstream table(table_name, std::ios::app);
    table << iteration.number << '\t' << joined.objective;
    for (size_t i = 0; iteration.diagnose && i < samples.size(); ++i)
      table << '\t' << samples[i].Objective({}, nnet);
    if (!(table << std::endl))
      KALDI_ERR << "Cannot write to " << table_name << '.';
    KALDI_LOG << "Iteration " << iteration.number << ": objective "
              << joined.objective;
    WriteKaldiObject(nnet, file_of(iteration.number + 1), true);
    if (!iteration.keep) std::remove(file_of(iteration.number).c_str());
    progress.Advance();
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
