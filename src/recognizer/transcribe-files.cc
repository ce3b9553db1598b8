#include "recognizer/transcribe-files.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <deque>
#include <future>

#include "base/timer.h"
#include "util/descriptor-buffer.h"
#include "util/stop-signal.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Segments = std::vector<RecognizedSegment>;

// One line on a terminal. The cursor stays at its start, so that a warning from
// another thread replaces it.
class ProgressLine {
 public:
  ~ProgressLine() { Clear(); }

  void Show(size_t num_done, size_t num_files, double seconds) const {
    if (is_terminal_)
      std::fprintf(
          stderr,
          "\033[K%zu of %zu files, %.1f min of audio, %.0fx real time\r",
          num_done, num_files, seconds / 60, seconds / timer_.Elapsed());
  }
  void Clear() const {
    if (is_terminal_) std::fputs("\033[K", stderr);
  }

 private:
  const bool is_terminal_ = isatty(STDERR_FILENO);
  Timer timer_;
};

std::future<Segments> Start(const AudioFile &file, TranscriptionJob job,
                            Transcriber *transcriber) {
  const auto result = std::make_shared<std::promise<Segments>>();
  std::future<Segments> future = result->get_future();
  job.name = file.path;
  if (file.IsStandardInput()) {
    job.name = "standard input";
    job.open = [] {
      static DescriptorReadBuffer buffer(STDIN_FILENO, false);
      return std::make_unique<std::istream>(&buffer);
    };
  }
  job.on_done = [result](Segments segments) {
    result->set_value(std::move(segments));
  };
  if (file.error.empty())
    transcriber->Submit(std::move(job));
  else
    job.on_done(Segments(1));
  return future;
}

}  // namespace

void TranscribeFiles(
    std::shared_ptr<RecognizerModel> model, const std::vector<AudioFile> &files,
    const TranscriptionJob &like,
    const std::function<void(const AudioFile &, const Segments &)> &take) {
  // Enough to fill a GPU, and few enough that their results take little memory.
  constexpr size_t kMostPending = 1024;
  constexpr std::chrono::milliseconds kRefreshPeriod(200);
  std::atomic<bool> has_failed{false};
  TranscriptionJob job = like;
  job.on_read = [&](double) {
    if (has_failed) KALDI_ERR << "Dropped.";
  };
  Transcriber transcriber(std::move(model));
  const ProgressLine progress;
  std::deque<std::future<Segments>> pending;
  try {
    for (size_t done = 0; done < files.size(); ++done) {
      while (pending.size() < std::min(kMostPending, files.size() - done))
        pending.push_back(
            Start(files[done + pending.size()], job, &transcriber));
      do {
        ThrowIfStopping();
        progress.Show(done, files.size(), transcriber.SecondsDecoded());
      } while (pending.front().wait_for(kRefreshPeriod) !=
               std::future_status::ready);
      Segments segments = pending.front().get();
      pending.pop_front();
      if (const std::string error = files[done].error + segments.back().error;
          !error.empty()) {
        segments = Segments(1);
        segments[0].error = error;
      }
      progress.Clear();
      take(files[done], segments);
    }
  } catch (...) {
    has_failed = true;
    throw;
  }
}

}  // namespace cortado
}  // namespace kaldi
