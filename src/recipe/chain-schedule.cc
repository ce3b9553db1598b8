#include "recipe/chain-schedule.h"

#include <algorithm>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

#include "cudamatrix/fixed-strips.h"
#include "device/cpu-threads.h"
#include "nnet3/config-line.h"
#include "nnet3/nnet-edits.h"
#include "nnet3/nnet-utils.h"
#include "nnet3am/am-nnet-simple.h"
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

  void Read(std::istream &is, bool binary) {
    ReadBasicType(is, binary, &objective);
    nnet.Read(is, binary);
  }
  void Write(std::ostream &os, bool binary) const {
    WriteBasicType(os, binary, objective);
    nnet.Write(os, binary);
  }
};

std::string ModelFile(const std::string &model_dir, int32 iteration) {
  return model_dir + '/' + std::to_string(iteration) + ".raw";
}

// Files get their names only when they are whole.
void Await(const std::string &file) {
  while (!std::filesystem::exists(file))
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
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

// One worker's way through the schedule.
class WorkerRun {
 public:
  WorkerRun(const ChainScheduleRunner &setup,
            const std::vector<ScheduledIteration> &schedule)
      : setup_(setup), stream_(setup.device.kind) {
    for (const ScheduledIteration &iteration : schedule)
      for (size_t index = 0; index < iteration.archives.size(); ++index)
        if (setup.worker.Trains(index)) turns_.emplace_back(iteration, index);
  }

  // Has a place for each job, which is filled for those of this worker.
  std::vector<Job> TrainJobs(const ScheduledIteration &iteration, Nnet nnet) {
    SetLearningRate(iteration.learning_rate, &nnet);
    NnetEditOptions changes;
    changes.edits = iteration.edits;
    changes.scale = iteration.shrink;
    changes.ApplyEdits(&nnet);
    changes.ApplyScale(&nnet);
    const size_t first = next_turn_;
    while (next_turn_ < turns_.size() &&
           &turns_[next_turn_].iteration == &iteration)
      ++next_turn_;
    const auto count = static_cast<int32>(next_turn_ - first);
    const int32 num_threads = NumThreads(count),
                at_once = std::clamp(
                    count, 1,
                    stream_.OnGpu() ? setup_.worker.gpu_jobs : num_threads);
    std::vector<Job> jobs(iteration.archives.size());
    ParallelFor(at_once, count, [&](size_t i) {
      const CpuThreads threads(std::max(1, num_threads / at_once));
      // So the next examples are read while the card works on these.
      Load(first + i);
      if (stream_.OnGpu()) Load(first + i + at_once);
      Turn &turn = turns_[first + i];
      jobs[turn.index] = Train(&turn, nnet);
      if (!setup_.worker.Leads())
        WriteKaldiObject(jobs[turn.index], JobFile(iteration, turn.index),
                         true);
    });
    return jobs;
  }

  // Joins them with the other workers', and writes the next model.
  Nnet Finish(const ScheduledIteration &iteration, std::vector<Job> jobs) {
    std::vector<std::string> used;
    for (size_t index = 0; index < jobs.size(); ++index) {
      if (setup_.worker.Trains(index)) continue;
      Await(used.emplace_back(JobFile(iteration, index)));
      ReadKaldiObject(used.back(), &jobs[index]);
    }
    Job joined = Join(std::move(jobs), iteration.average);
    Record(iteration, joined);
    WriteKaldiObject(joined.nnet,
                     ModelFile(setup_.model_dir, iteration.number + 1), true);
    if (!iteration.keep)
      used.push_back(ModelFile(setup_.model_dir, iteration.number));
    for (const std::string &file : used) std::remove(file.c_str());
    return std::move(joined.nnet);
  }

 private:
  struct Turn {
    Turn(const ScheduledIteration &of, size_t job)
        : iteration(of), index(job) {}

    const ScheduledIteration &iteration;
    size_t index;
    std::once_flag loaded;
    std::unique_ptr<MinibatchLoader> loader;
  };

  int32 NumThreads(int32 num_jobs) const {
    if (stream_.OnGpu()) return 1;
    const int32 given = setup_.worker.num_threads;
    return given > 0 ? given : std::max(num_jobs, 1);
  }
  uint64 Seed(const Turn &turn) const {
    return RandomBits(setup_.trainer.srand,
                      uint64{1000} * turn.iteration.number + turn.index);
  }
  std::string JobFile(const ScheduledIteration &iteration, size_t index) const {
    return setup_.model_dir + '/' + std::to_string(iteration.number + 1) + '.' +
           std::to_string(index + 1) + ".job";
  }

  void Load(size_t number) {
    if (number >= turns_.size()) return;
    Turn &turn = turns_[number];
    std::call_once(turn.loaded, [&] { turn.loader = NewLoader(turn); });
  }

  std::unique_ptr<MinibatchLoader> NewLoader(const Turn &turn) const {
    const std::string archive =
        "ark:" + setup_.egs_dir + "/cegs." +
        std::to_string(turn.iteration.archives[turn.index]) + ".ark";
    return std::make_unique<MinibatchLoader>(
        archive,
        [archive, seed = Seed(turn), size = turn.iteration.minibatch_size,
         shift = turn.iteration.frame_shifts[turn.index]](
            const ChainExampleSink &sink) {
          std::vector<NnetChainExample> examples;
          for (auto &entry : ReadTable<NnetChainExample>(archive)) {
            ShiftTimes(shift, &entry.second);
            examples.push_back(std::move(entry.second));
          }
          Rng(seed).Shuffle(&examples);
          MergeExampleList({size}, std::move(examples), sink);
        });
  }

  Job Train(Turn *turn, const Nnet &nnet) const {
    Job job{nnet};
    NnetTrainerOptions options = setup_.trainer;
    options.srand = static_cast<int32>(Seed(*turn) >> 33);
    options.max_param_change = turn->iteration.max_param_change;
    options.l2_regularize_factor /=
        static_cast<float>(turn->iteration.archives.size());
    const FixedStrips fixed_strips;
    const Stream stream(setup_.device.kind, Stream::kHighPriority);
    NnetTrainer trainer(stream, setup_.device.training_precision, options,
                        &setup_.chain, &job.nnet);
    std::exchange(turn->loader, nullptr)
        ->Feed(stream, job.nnet, setup_.staging, &trainer);
    trainer.CopyToHost();
    OutputScore total;
    for (const auto &[name, log] : trainer.Objectives())
      if (name == "output") total = log.Total();
    job.objective = total.objective / total.weight;
    return job;
  }

  void Record(const ScheduledIteration &iteration, const Job &joined) {
    if (iteration.diagnose && samples_.empty())
      for (const char *name : {"train", "valid"})
        samples_.emplace_back(
            stream_, setup_.device.precision, &setup_.chain, setup_.staging,
            "ark:" + setup_.egs_dir + '/' + name + "_diagnostic.cegs", "1:64");
    const CpuThreads threads(NumThreads(1));
    const std::string table_name = setup_.model_dir + "/objectives.tsv";
    std::ofstream table(table_name, std::ios::app);
    table << iteration.number << '\t' << joined.objective;
    for (size_t i = 0; iteration.diagnose && i < samples_.size(); ++i)
      table << '\t' << samples_[i].Objective({}, joined.nnet);
    if (!(table << std::endl))
      KALDI_ERR << "Cannot write to " << table_name << '.';
    KALDI_LOG << "Iteration " << iteration.number << ": objective "
              << joined.objective;
  }

  const ChainScheduleRunner &setup_;
  const Stream stream_;
  std::deque<Turn> turns_;  // this worker's jobs of all iterations
  size_t next_turn_ = 0;
  std::vector<ExampleEvaluation> samples_;
};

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

void ChainWorker::Register(OptionsItf *options) {
  options->Register("num-workers", &num_workers,
                    "Processes that share the jobs, such as one for each card");
  options->Register("worker", &number,
                    "Which of them this is, from 0; they wait for each other");
  options->Register("num-threads", &num_threads,
                    "Threads to train on, without a GPU; 0 for one for each "
                    "job. The result does not depend on it");
  options->Register("gpu-jobs", &gpu_jobs,
                    "Jobs to train at once on a GPU, each with memory of its "
                    "own. The result does not depend on it");
}

void ChainWorker::Check() const {
  if (number < 0 || number >= num_workers)
    KALDI_ERR << "--worker must be from 0 to one less than --num-workers.";
  if (gpu_jobs < 1) KALDI_ERR << "--gpu-jobs must be at least 1.";
  if (num_threads != 0) CheckNumThreads(num_threads);
}

std::vector<ScheduledIteration> ChainWorker::ShareOf(
    std::vector<ScheduledIteration> schedule) const {
  const auto is_idle = [this](const ScheduledIteration &iteration) {
    return iteration.archives.size() < static_cast<size_t>(number);
  };
  schedule.erase(std::remove_if(schedule.begin(), schedule.end(), is_idle),
                 schedule.end());
  return schedule;
}

Nnet ChainWorker::AwaitModel(const std::string &model_dir,
                             int32 iteration) const {
  if (!Leads()) Await(ModelFile(model_dir, iteration));
  return ReadNnet(ModelFile(model_dir, iteration));
}

void ChainScheduleRunner::Run(const std::vector<ScheduledIteration> &schedule,
                              Nnet nnet) const {
  WorkerRun run(*this, schedule);
  ProgressLog progress(static_cast<int64>(schedule.size()), "iterations");
  for (const ScheduledIteration &iteration : schedule) {
    if (!worker.Leads() && &iteration != schedule.data())
      nnet = worker.AwaitModel(model_dir, iteration.number);
    std::vector<Job> jobs = run.TrainJobs(iteration, std::exchange(nnet, {}));
    if (worker.Leads()) nnet = run.Finish(iteration, std::move(jobs));
    progress.Advance();
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
