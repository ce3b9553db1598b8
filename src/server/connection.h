// A client's socket, and the steps that serve it.

#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/timer.h"
#include "server/service.h"

namespace kaldi {
inline namespace cortado {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Socket =
    asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

class Connection;

// One thread's share of the connections. All their steps run on that thread.
struct IoLoop {
  asio::io_context io{1};
  std::vector<std::weak_ptr<Connection>> connections;
};

// Whatever is to run its next step owns it, so it ends when nothing is.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  virtual ~Connection() { --service_.num_sockets; }

  // Called several times a second, to act on deadlines and the service's phase.
  // A timer for each message would cost system calls.
  void Tick() {
    Run([this] { Check(); });
  }

 protected:
  Connection(Service *service, IoLoop *loop)
      : service_(*service), loop_(*loop) {
    ++service_.num_sockets;
  }

  // A handler for any of Asio's operations.
  struct Completion {
    std::shared_ptr<Connection> connection;
    std::function<void(ErrorCode)> step;
    void operator()(ErrorCode error, size_t /*bytes*/ = 0) const {
      connection->Run([&] { step(error); });
    }
  };
  Completion Then(std::function<void(ErrorCode)> step) {
    return {shared_from_this(), std::move(step)};
  }

  // To be called once, on any thread; `step` gets the value on this one.
  template <typename Value>
  std::function<void(Value)> Later(std::function<void(Value)> step) {
    return [&io = loop_.io, self = shared_from_this(),
            step = std::move(step)](Value value) mutable {
      asio::post(io, [self = std::move(self), step = std::move(step),
                      value = std::move(value)]() mutable {
        self->Run([&] { step(std::move(value)); });
      });
    };
  }

  // Runs `work` on another thread, and then `step` on this one.
  void Offload(std::function<void()> work, std::function<void()> step);
  // What `step` throws is sent to the client.
  void Run(const std::function<void()> &step);

  void SetDeadline(double seconds) { deadline_ = Age() + seconds; }
  bool IsOverdue() const { return Age() > deadline_; }
  double Age() const { return age_.Elapsed(); }

  Service &service_;
  IoLoop &loop_;

 private:
  virtual void Check() = 0;
  // Tells the client, and closes.
  virtual void Refuse(const Refusal &refusal) = 0;

  const Timer age_;
  double deadline_ = 0;
};

inline Refusal Stopping() {
  return Refusal(Refusal::kStopping,
                 "The server is stopping; try again later.");
}

}  // namespace cortado
}  // namespace kaldi
