#include "server/server.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <csignal>
#include <thread>

#include "server/http-connection.h"
#include "util/descriptor-limit.h"
#include "util/return-memory.h"
#include "util/stop-signal.h"

namespace kaldi {
inline namespace cortado {

namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds kTick{100};

class IoThread {
 public:
  IoThread() : thread_([this] { Serve(); }) {}
  ~IoThread() {
    loop.io.stop();
    thread_.join();
  }

  void Tick() {
    asio::post(loop.io, [&connections = loop.connections] {
      const auto tick = [](const std::weak_ptr<Connection> &entry) {
        const std::shared_ptr<Connection> connection = entry.lock();
        if (connection) connection->Tick();
        return !connection;
      };
      connections.erase(
          std::remove_if(connections.begin(), connections.end(), tick),
          connections.end());
    });
  }

  IoLoop loop;

 private:
  void Serve() {
    const auto busy = asio::make_work_guard(loop.io);
    while (!loop.io.stopped()) {
      try {
        loop.io.run();
      } catch (const std::exception &error) {
        KALDI_WARN << "A connection was dropped: " << error.what();
      }
    }
  }

  std::thread thread_;
};

// The calling thread accepts, and keeps the time.
class Server {
 public:
  Server(Service *service, const tcp::endpoint &endpoint)
      : service_(*service), threads_(service->options.num_io_threads) {
    try {
      acceptor_ = tcp::acceptor(io_, endpoint);
    } catch (const boost::system::system_error &error) {
      KALDI_ERR << "Cannot listen on " << endpoint << ": "
                << error.code().message() << "; give another --host or --port.";
    }
  }
  // Other threads may still be handing something to a loop.
  ~Server() {
    service_.transcriber.Wait();
    service_.model->WaitUntilIdle();
  }

  void Run() {
    KALDI_LOG << "Listening on http://" << acceptor_.local_endpoint()
              << ", for up to " << service_.options.max_connections
              << " connections, on the "
              << (service_.model->OnGpu() ? "GPU." : "CPU.");
    AwaitSignal();
    Accept();
    Tick();
    io_.run();
  }

 private:
  void Accept() {
    IoLoop &loop =
        threads_[service_.metrics.connections % threads_.size()].loop;
    acceptor_.async_accept(
        loop.io.get_executor(), [this, &loop](ErrorCode error, Socket socket) {
          if (!error) {
            ++service_.metrics.connections;
            asio::post(loop.io,
                       [this, &loop, socket = std::move(socket)]() mutable {
                         ServeHttp(&service_, &loop, std::move(socket));
                       });
          }
          if (!acceptor_.is_open()) return;
          if (!error) return Accept();
          // Such as a lack of descriptors. The next tick tries again.
          accept_has_failed_ = true;
          if (!std::exchange(has_warned_, true))
            KALDI_WARN << "New connections must wait: " << error.message()
                       << "; raise ulimit -n, or LimitNOFILE under systemd.";
        });
  }

  void AwaitSignal() {
    signals_.async_wait([this](ErrorCode /*error*/, int /*signal*/) {
      if (service_.phase == Service::kServing) {
        KALDI_LOG << "Stopping; open streams and uploads have "
                  << service_.options.stop_timeout << " s to finish.";
        acceptor_.close();
        Enter(Service::kDraining);
      } else if (service_.phase == Service::kDraining) {
        Enter(Service::kEnding);
      }
      AwaitSignal();
    });
  }

  void Enter(Service::Phase phase) {
    service_.phase = phase;
    phase_timer_.Reset();
  }

  void Tick() {
    constexpr double kLastWordsSeconds = 5;
    const double seconds = phase_timer_.Elapsed();
    if (service_.phase == Service::kServing) {
      if (std::exchange(accept_has_failed_, false)) Accept();
      ReturnMemoryIfIdle();
    } else if (service_.num_sockets == 0 &&
               std::chrono::duration<double>(seconds) > kTick) {
      return io_.stop();
    } else if (service_.phase == Service::kDraining) {
      if (seconds > service_.options.stop_timeout) Enter(Service::kEnding);
    } else if (seconds > kLastWordsSeconds) {
      Enter(Service::kClosing);
    }
    for (IoThread &thread : threads_) thread.Tick();
    ticker_.expires_after(kTick);
    ticker_.async_wait([this](ErrorCode /*error*/) { Tick(); });
  }

  // Once in each lull.
  void ReturnMemoryIfIdle() {
    constexpr int32 kQuietTicks = 3;
    const int64 num_connections = service_.metrics.connections;
    if (std::exchange(num_connections_, num_connections) != num_connections ||
        service_.upload_bytes.Used() > 0 ||
        service_.model->Stats().open_streams > 0)
      num_quiet_ticks_ = 0;
    if (++num_quiet_ticks_ != kQuietTicks) return;
    for (IoThread &thread : threads_)
      asio::post(thread.loop.io, ReturnFreedMemory);
  }

  Service &service_;
  std::vector<IoThread> threads_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  asio::steady_timer ticker_{io_};
  Timer phase_timer_;
  bool accept_has_failed_ = false, has_warned_ = false;
  int64 num_connections_ = 0, num_quiet_ticks_ = 0;
};

asio::ip::address AddressOf(const std::string &host) {
  if (host == "localhost") return asio::ip::address_v4::loopback();
  ErrorCode error;
  asio::ip::address address = asio::ip::make_address(host, error);
  if (error)
    KALDI_ERR << "--host is '" << host
              << "'; give an IP address, such as 127.0.0.1 or 0.0.0.0.";
  return address;
}

}  // namespace

void RunServer(ServerOptions options,
               const std::function<std::shared_ptr<RecognizerModel>()> &load) {
  options.Check();
  const tcp::endpoint endpoint(AddressOf(options.host),
                               static_cast<uint16>(options.port));
  const bool on_loopback = endpoint.address().is_loopback();
  AccessRules access(ReadApiKey(options.api_key_file), options.allowed_origins,
                     on_loopback);
  if (!on_loopback && !access.NeedsKey())
    KALDI_WARN << "Anyone who reaches " << options.host
               << " can use this server; give --api-key-file to prevent that.";
  if (options.num_io_threads < 1)
    options.num_io_threads = std::max(1, NumUsableCores() / 4);
  // The rest are for the device, and for refusing those who come too late.
  const int32 num_descriptors = RaiseDescriptorLimit();
  options.max_connections =
      std::min(options.max_connections,
               num_descriptors - std::min(num_descriptors / 2, 256));

  Service service(options, std::move(access), load());
  // Left alone, glibc comes to keep up to 64 MiB at the end of each thread's
  // heap, so that a server grows with every burst that wakes more threads.
  KeepFreedMemoryUpTo(128 << 10);
  Server server(&service, endpoint);
  ThrowIfStopping();
  server.Run();
}

}  // namespace cortado
}  // namespace kaldi
