// Many clients of cortado-server at once: live streams, or a churn of short
// connections.

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/random.h"
#include "feat/wave-reader.h"
#include "util/descriptor-limit.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"
#include "util/thread-pool.h"

namespace {

using namespace kaldi;
namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr const char *kUsage = R"(
Plays recordings to a cortado-server on this machine as Vosk's clients do, each
chunk after the reply to the one before. Latency counts from when the audio was
spoken, so a stream that falls behind is late. It fails if a result is lost.

With --churn it makes many short connections instead, some abandoned or
malformed, and also fails if the server's memory grows after the first thousand.

Usage: server-load [options] <port> <wav-rspecifier> [<text-wspecifier>]
 e.g.: server-load --streams=5000 --seconds=60 2700 scp:wav.scp ark,t:heard.txt
       server-load --streams=64 --churn=100000 2700 scp:wav.scp
)";

constexpr int32 kFirstConnections = 1000;

struct LoadOptions {
  int32 num_streams = 100, num_rounds = 1, churn = 0;
  int32 num_threads = std::max(1, NumUsableCores() / 4);
  double seconds = 0, ramp_seconds = 10, chunk_seconds = 0.2, speed = 1;
  double timeout = 60, churn_seconds = 0.5, bad_share = 0.1, max_growth = 0.02;

  void Register(OptionsItf *options) {
    options->Register("streams", &num_streams, "Clients at once");
    options->Register("rounds", &num_rounds,
                      "Each client plays at least so many recordings");
    options->Register("seconds", &seconds,
                      "Clients start further recordings for so long");
    options->Register("ramp-seconds", &ramp_seconds,
                      "The clients' starts are spread over so long");
    options->Register("chunk-seconds", &chunk_seconds, "Audio in a message");
    options->Register("speed", &speed,
                      "Play this many times as fast as speech");
    options->Register("timeout", &timeout,
                      "A result that is so many seconds late is lost");
    options->Register("threads", &num_threads, "Threads for the clients");
    options->Register("churn", &churn,
                      "Make so many short connections, with no pauses");
    options->Register("churn-seconds", &churn_seconds,
                      "The audio of each of those");
    options->Register("bad-share", &bad_share,
                      "The share of those that are abandoned or malformed");
    options->Register("max-growth", &max_growth,
                      "The share by which they may grow the server's memory");
  }
};

struct Recording {
  std::string key, config;
  WaveData wave;
};

enum Fault {
  kSaysNothing,
  kSpeaksNoHttp,
  kLeavesInHeader,
  kLeavesInUpload,
  kUploadsNoAudio,
  // These follow the first chunk of a stream.
  kResetsBeforeReply,
  kLeavesAfterReply,
  kSendsBadJson,
  kSendsBadFrame,
  kNoFault,
};

std::string BytesOf(Fault fault) {
  const std::string form =
      "--x\r\nContent-Disposition: form-data; name=file\r\n\r\n" +
      std::string(20000, '?') + "\r\n--x--\r\n";
  const std::string upload =
      "POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\n"
      "Connection: close\r\nContent-Type: multipart/form-data; boundary=x\r\n"
      "Content-Length: " +
      std::to_string(form.size()) + "\r\n\r\n" + form;
  if (fault == kSaysNothing) return "";
  if (fault == kLeavesInHeader) return upload.substr(0, 50);
  if (fault == kLeavesInUpload) return upload.substr(0, upload.size() / 2);
  return fault == kUploadsNoAudio ? upload : std::string(100, '\xff');
}

// What all clients share.
struct Run {
  LoadOptions options;
  tcp::endpoint server;
  std::vector<Recording> recordings;
  // The clients share out the calls from the first to before the second.
  int64 first_call = 0, end_call = 0;
  Clock::time_point start;

  std::mutex mutex;
  int64 num_live = 0, most_live = 0, num_bad = 0;
  std::vector<float> chunk_latencies, final_latencies;
  std::map<std::string, int64> failures;
  std::map<std::string, std::string> texts;
};

// Makes one call after another. Each step names the next.
class Client {
 public:
  Client(asio::io_context &io, Run *run, int32 index)
      : io_(io),
        run_(*run),
        options_(run->options),
        call_(run->first_call + index),
        pace_(io),
        watchdog_(io) {
    At(options_.ramp_seconds * index / options_.num_streams, run_.start,
       &Client::Dial);
  }

 private:
  using Step = void (Client::*)();
  struct Handler {
    Client *client;
    Step next;
    void operator()(error_code error, size_t /*bytes*/ = 0) const {
      if (error) return client->HangUp(error.message());
      (client->*next)();
    }
  };
  Handler Then(Step next) { return {this, next}; }

  void At(double seconds, Clock::time_point origin, Step next) {
    pace_.expires_at(
        origin + std::chrono::duration_cast<Clock::duration>(Seconds(seconds)));
    pace_.async_wait(Then(next));
  }
  tcp::socket &Socket() { return socket_->next_layer(); }
  double SecondsUntil(size_t sample) const {
    return static_cast<double>(sample) / recording_->wave.SampFreq() /
           options_.speed;
  }
  float Lateness() const {
    return static_cast<float>(Seconds(Clock::now() - dialled_).count() -
                              SecondsUntil(num_sent_));
  }

  void Dial() {
    dialled_ = Clock::now();
    if (call_ >= run_.end_call &&
        dialled_ - run_.start >= Seconds(options_.seconds))
      return;
    recording_ = &run_.recordings[call_ % run_.recordings.size()];
    Rng rng(call_);
    fault_ = rng.WithProbability(static_cast<float>(options_.bad_share))
                 ? static_cast<Fault>(rng.Int(0, kNoFault - 1))
                 : kNoFault;
    {
      const std::lock_guard<std::mutex> lock(run_.mutex);
      run_.most_live = std::max(run_.most_live, ++run_.num_live);
    }
    socket_.emplace(io_);
    watchdog_.expires_after(std::chrono::duration_cast<Clock::duration>(Seconds(
        SecondsUntil(recording_->wave.NumSamples()) + options_.timeout)));
    watchdog_.async_wait([this, call = call_](error_code cancelled) {
      if (cancelled || call != call_) return;
      has_timed_out_ = true;
      Socket().close();
    });
    Socket().async_connect(run_.server,
                           Then(fault_ < kResetsBeforeReply ? &Client::SendFault
                                                            : &Client::Greet));
  }

  void Greet() {
    Socket().set_option(tcp::no_delay(true));
    socket_->secure_prng(false);
    socket_->auto_fragment(false);
    socket_->write_buffer_bytes(16 << 10);
    socket_->async_handshake("localhost", "/", Then(&Client::Configure));
  }

  void Configure() {
    socket_->async_write(asio::buffer(recording_->config),
                         Then(&Client::Speak));
  }

  void Speak() {
    const size_t left = recording_->wave.NumSamples() - num_sent_;
    if (left == 0) return SendText(R"({"eof" : 1})", &Client::ReadFinal);
    chunk_size_ = std::clamp<size_t>(
        std::lround(options_.chunk_seconds * recording_->wave.SampFreq()), 1,
        left);
    At(SecondsUntil(num_sent_ + chunk_size_), dialled_, &Client::SendChunk);
  }

  void SendChunk() {
    const int16 *samples = &recording_->wave.Int16Channel(0)[num_sent_];
    num_sent_ += chunk_size_;
    socket_->binary(true);
    socket_->async_write(
        asio::buffer(samples, chunk_size_ * sizeof(int16)),
        Then(fault_ == kResetsBeforeReply ? &Client::Reset
                                          : &Client::ReadReply));
  }

  void SendText(std::string text, Step next) {
    outgoing_ = std::move(text);
    socket_->text(true);
    socket_->async_write(asio::buffer(outgoing_), Then(next));
  }

  void ReadReply() { socket_->async_read(reply_, Then(&Client::OnReply)); }
  void OnReply() {
    latencies_.push_back(Lateness());
    if (!TakeReply("partial")) return;
    if (fault_ == kLeavesAfterReply) return Leave();
    if (fault_ == kSendsBadJson) return SendText("{\"config", &Client::Drain);
    if (fault_ == kSendsBadFrame) return SendFault();
    Speak();
  }

  void ReadFinal() { socket_->async_read(reply_, Then(&Client::OnFinal)); }
  void OnFinal() {
    final_latency_ = Lateness();
    if (!TakeReply("text")) return;
    // The server closes first, so this side's port is free again at once.
    socket_->async_read(reply_, [this](error_code error, size_t /*bytes*/) {
      HangUp(error == websocket::error::closed ? "" : "No close after eof");
    });
  }

  // Hangs up unless it is a result, or has the key `otherwise`.
  bool TakeReply(const char *otherwise) {
    const std::string_view text(static_cast<char *>(reply_.data().data()),
                                reply_.size());
    const auto reply = nlohmann::json::parse(text, nullptr, false);
    if (reply.contains("text")) {
      text_ += ' ' + reply["text"].get<std::string>();
    } else if (!reply.contains(otherwise)) {
      HangUp(std::string(text));
      return false;
    }
    reply_.clear();
    return true;
  }

  void SendFault() {
    outgoing_ = BytesOf(fault_);
    const bool leaves = fault_ == kSaysNothing || fault_ == kLeavesInHeader ||
                        fault_ == kLeavesInUpload;
    asio::async_write(Socket(), asio::buffer(outgoing_),
                      Then(leaves ? &Client::Leave : &Client::Drain));
  }
  // A fault must be answered.
  void Drain() {
    Socket().async_read_some(reply_.prepare(1024), Then(&Client::Reset));
  }
  void Reset() {
    Socket().set_option(tcp::socket::linger(true, 0));
    Leave();
  }
  void Leave() { HangUp(""); }

  void HangUp(const std::string &failure) {
    watchdog_.cancel();
    Socket().close();
    {
      const std::lock_guard<std::mutex> lock(run_.mutex);
      --run_.num_live;
      if (!failure.empty()) {
        ++run_.failures[has_timed_out_ ? "No result in time" : failure];
      } else if (fault_ != kNoFault) {
        ++run_.num_bad;
      } else {
        run_.final_latencies.push_back(final_latency_);
        run_.chunk_latencies.insert(run_.chunk_latencies.end(),
                                    latencies_.begin(), latencies_.end());
        run_.texts.emplace(recording_->key, text_);
      }
    }
    call_ += options_.num_streams;
    num_sent_ = 0;
    has_timed_out_ = false;
    reply_.clear();
    latencies_.clear();
    text_.clear();
    At(failure.empty() ? 0 : options_.chunk_seconds / options_.speed,
       Clock::now(), &Client::Dial);
  }

  asio::io_context &io_;
  Run &run_;
  const LoadOptions &options_;
  int64 call_;
  asio::steady_timer pace_, watchdog_;

  // Of the call in progress.
  const Recording *recording_ = nullptr;
  Fault fault_ = kNoFault;
  Clock::time_point dialled_;
  std::optional<websocket::stream<tcp::socket, false>> socket_;
  size_t num_sent_ = 0, chunk_size_ = 0;
  bool has_timed_out_ = false;
  std::string outgoing_, text_;
  boost::beast::flat_buffer reply_;
  std::vector<float> latencies_;
  float final_latency_ = 0;
};

void PlayUpTo(int64 end_call, Run *run) {
  run->first_call = std::exchange(run->end_call, end_call);
  run->start = Clock::now();
  const int32 num_threads = run->options.num_threads;
  ThreadPool(num_threads).ParallelFor(num_threads, [&](size_t thread) {
    asio::io_context io(1);
    std::list<Client> clients;
    for (auto i = static_cast<int32>(thread); i < run->options.num_streams;
         i += num_threads)
      clients.emplace_back(io, run, i);
    io.run();
  });
}

std::map<std::string, double> ReadMetrics(const tcp::endpoint &server) {
  asio::io_context io;
  tcp::socket socket(io);
  socket.connect(server);
  http::write(socket,
              http::request<http::empty_body>(http::verb::get, "/metrics", 10));
  boost::beast::flat_buffer buffer;
  http::response<http::string_body> response;
  http::read(socket, buffer, response);
  std::map<std::string, double> metrics;
  for (const std::string &line : Split(response.body(), "\n"))
    if (const auto words = Split(line); words.size() == 2)
      ParseNumber(words[1], &metrics[words[0]]);
  if (metrics.count("cortado_connections") == 0)
    KALDI_ERR << "/metrics answered " << response.result_int()
              << "; start cortado-server without an API key.";
  return metrics;
}

// Prints and returns the host's and the GPU's bytes, once the server is idle.
std::array<double, 2> MemoryAtRest(const Run &run) {
  for (int32 waited = 0; ReadMetrics(run.server)["cortado_connections"] > 1;
       ++waited) {
    if (waited > run.options.timeout)
      KALDI_ERR << "The server still holds connections.";
    std::this_thread::sleep_for(Seconds(1));
  }
  std::this_thread::sleep_for(Seconds(1));
  auto metrics = ReadMetrics(run.server);
  const double host = metrics["process_resident_memory_bytes"],
               gpu = metrics["cortado_gpu_held_bytes"];
  constexpr double kMiB = 1 << 20;
  std::printf("%11d %10.2f %14.2f %14.2f\n", static_cast<int>(run.end_call),
              host / kMiB, gpu / kMiB,
              metrics["cortado_gpu_live_bytes"] / kMiB);
  std::fflush(stdout);
  return {host, gpu};
}

// False if the server's memory grows.
bool Churn(Run *run) {
  std::printf("connections   host MiB   GPU held MiB   GPU live MiB\n");
  MemoryAtRest(*run);
  PlayUpTo(kFirstConnections, run);
  const auto before = MemoryAtRest(*run);
  PlayUpTo(run->options.churn, run);
  const auto after = MemoryAtRest(*run);
  const double host = after[0] / before[0] - 1,
               gpu = (after[1] - before[1]) / std::max(before[1], 1.0);
  std::printf("Growth after the first thousand: host %+.2f%%, GPU %+.2f%%\n",
              100 * host, 100 * gpu);
  return std::max(host, gpu) <= run->options.max_growth;
}

void PrintLatencies(const char *name, std::vector<float> seconds) {
  if (seconds.empty()) return;
  std::sort(seconds.begin(), seconds.end());
  std::printf("%s latency (s):", name);
  for (const int percent : {50, 90, 99})
    std::printf(" p%d %.3f", percent, seconds[seconds.size() * percent / 100]);
  std::printf(" max %.3f\n", seconds.back());
}

// False if a result was lost.
bool Report(const Run &run) {
  int64 num_lost = 0;
  for (const auto &[failure, count] : run.failures) {
    KALDI_WARN << count << " connections failed: " << failure;
    num_lost += count;
  }
  std::printf(
      "%zu results delivered, %d lost, %d connections abandoned or malformed; "
      "at most %d streams at once\n",
      run.final_latencies.size(), static_cast<int>(num_lost),
      static_cast<int>(run.num_bad), static_cast<int>(run.most_live));
  PrintLatencies("Chunk", run.chunk_latencies);
  PrintLatencies("Final", run.final_latencies);
  return num_lost == 0;
}

std::vector<Recording> ReadRecordings(const std::string &rspecifier,
                                      double most_seconds) {
  std::vector<Recording> recordings;
  for (const auto &[key, wave] : ReadTable<WaveData>(rspecifier)) {
    if (!wave.IsInt16()) KALDI_ERR << key << " must have 16-bit samples.";
    const nlohmann::json config = {
        {"config", {{"sample_rate", wave.SampFreq()}}}};
    const auto count =
        static_cast<int64>(std::min(static_cast<double>(wave.NumSamples()),
                                    most_seconds * wave.SampFreq()));
    recordings.push_back({key, config.dump(), wave.Segment(0, 0, count)});
  }
  if (recordings.empty())
    KALDI_ERR << rspecifier << " has no audio; give some speech.";
  return recordings;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Run run;
    LoadOptions &options = run.options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto args = po.Positional<2, 1>(argc, argv);
    int32 port = 0;
    if (!ParseNumber(args[0], &port) || port < 1 || port > UINT16_MAX)
      KALDI_ERR << args[0] << " is no port; give the server's.";
    if (options.num_streams < 1 || options.num_threads < 1 ||
        !(options.speed > 0) ||
        (options.churn != 0 && options.churn <= kFirstConnections))
      KALDI_ERR << "Give at least one stream and one thread, a speed above 0, "
                   "and a churn above "
                << kFirstConnections << " if any.";
    if (RaiseDescriptorLimit() < options.num_streams + 100)
      KALDI_ERR << "There are too few descriptors for --streams; raise the "
                   "hard limit of ulimit -n.";
    run.server = {asio::ip::address_v4::loopback(), static_cast<uint16>(port)};
    run.recordings = ReadRecordings(
        args[1], options.churn > 0 ? options.churn_seconds : HUGE_VAL);
    TableWriter<std::vector<std::string>> texts(args[2]);

    bool is_steady = true;
    if (options.churn > 0) {
      options.seconds = options.ramp_seconds = 0;
      options.speed = HUGE_VAL;
      is_steady = Churn(&run);
    } else {
      options.bad_share = 0;
      PlayUpTo(int64{options.num_rounds} * options.num_streams, &run);
    }
    for (const auto &[key, text] : run.texts) texts.Write(key, Split(text));
    texts.Close();
    if (!Report(run)) KALDI_ERR << "Results were lost.";
    if (!is_steady) KALDI_ERR << "Memory grew by more than --max-growth.";
    return 0;
  });
}
