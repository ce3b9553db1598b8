#include "server/websocket-connection.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "server/vosk-stream.h"

namespace kaldi {
inline namespace cortado {

namespace {

namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;

// It reads no message while one is unanswered, so a client that sends too fast
// or reads too slowly only fills its own socket.
class WebsocketConnection final : public Connection {
 public:
  WebsocketConnection(Service *service, IoLoop *loop, Socket socket,
                      Quota::Share place, std::unique_ptr<VoskStream> stream)
      : Connection(service, loop),
        options_(service->options),
        place_(std::move(place)),
        socket_(std::move(socket)),
        stream_(std::move(stream)) {}

  void Accept(const HttpRequest &request) {
    if (http::token_list(request[http::field::sec_websocket_protocol])
            .exists(AccessRules::kSubprotocol))
      socket_.set_option(websocket::stream_base::decorator(
          [](websocket::response_type &response) {
            response.set(http::field::sec_websocket_protocol,
                         AccessRules::kSubprotocol);
          }));
    socket_.auto_fragment(false);
    // Beast's own limit would close without saying why.
    socket_.read_message_max(0);
    Enter(kWriting);
    socket_.async_accept(request, Then([this](ErrorCode error) {
                           if (error) return;
                           ++service_.metrics.streams;
                           AwaitMessage();
                         }));
  }

 private:
  enum State { kReading, kConfiguring, kDecoding, kWriting };

  void Enter(State state) {
    state_ = state;
    SetDeadline(options_.idle_timeout);
  }

  void Check() override {
    if (service_.phase == Service::kClosing ||
        (state_ == kWriting && IsOverdue())) {
      boost::beast::close_socket(socket_.next_layer());
      if (state_ == kDecoding) stream_.reset();
    } else if (state_ == kReading && service_.phase == Service::kEnding) {
      Interrupt(Stopping());
    } else if (state_ == kReading && IsOverdue()) {
      Interrupt(Refusal(Refusal::kTimeout, "No message came for ",
                        options_.idle_timeout, " s (--idle-timeout)."));
    }
  }

  // The client still gets the words of what it has sent.
  void Interrupt(const Refusal &refusal) {
    if (!stream_->HasAudio()) throw refusal;
    EndStream([refusal] { throw refusal; });
  }

  void AwaitMessage() {
    constexpr size_t kMostKeptBytes = 64 << 10;
    message_.clear();
    if (message_.capacity() > kMostKeptBytes) message_.shrink_to_fit();
    Enter(kReading);
    if (service_.phase >= Service::kEnding) return Interrupt(Stopping());
    Read();
  }

  void Read() {
    const size_t limit = options_.max_message_bytes;
    socket_.async_read_some(
        message_, limit + 1 - message_.size(),
        Then([this, limit](ErrorCode error) {
          if (error || state_ != kReading) return;
          if (message_.size() > limit)
            throw Refusal(Refusal::kTooLarge, "A message may have ", limit,
                          " bytes (--max-message-bytes); send shorter ones.");
          socket_.is_message_done() ? OnMessage() : Read();
        }));
  }

  void OnMessage() {
    const std::string_view message(static_cast<char *>(message_.data().data()),
                                   message_.size());
    if (socket_.got_binary()) return Hear(message);
    switch (VoskStream::Classify(message)) {
      case VoskStream::kEof:
        return EndStream([this] { Close(websocket::close_code::normal); });
      case VoskStream::kReset:
        return EndStream([this] {
          stream_->Open();
          AwaitMessage();
        });
      case VoskStream::kOtherText:
        Enter(kConfiguring);
        return Offload([this, message] { stream_->Configure(message); },
                       [this] { AwaitMessage(); });
    }
  }

  void Hear(std::string_view pcm) {
    service_.metrics.streamed_microseconds += std::llround(
        1e6 * static_cast<double>(pcm.size()) / 2 / stream_->SampleRate());
    stream_->QueueAudio(pcm, AnswerThen(&service_.metrics.chunk_latency,
                                        [this] { AwaitMessage(); }));
  }

  void EndStream(std::function<void()> next) {
    stream_->QueueEnd(
        AnswerThen(&service_.metrics.final_latency, std::move(next)));
  }

  Recognizer::Reply AnswerThen(LatencyHistogram *latency,
                               std::function<void()> next) {
    Enter(kDecoding);
    return Later<Heard>(
        [this, latency, start = Age(), next = std::move(next)](Heard heard) {
          if (!stream_) return;
          latency->Add(Age() - start);
          Write(stream_->Answer(std::move(heard)), next);
        });
  }

  void Write(std::string text, std::function<void()> next) {
    Enter(kWriting);
    reply_ = std::move(text);
    socket_.async_write(asio::buffer(reply_),
                        Then([next = std::move(next)](ErrorCode error) {
                          if (!error) next();
                        }));
  }

  void Refuse(const Refusal &refusal) override {
    stream_.reset();
    // A client that is busy sending sees only this, which must be UTF-8.
    websocket::close_reason close(
        Refusal::kCodes[refusal.reason].websocket_close);
    for (const char *c = refusal.what();
         *c && isascii(*c) && close.reason.size() < close.reason.max_size();
         ++c)
      close.reason.push_back(*c);
    Write(VoskStream::ErrorMessage(refusal), [this, close] { Close(close); });
  }

  // Beast discards what the client still sends, so no reset overtakes the
  // last reply.
  void Close(const websocket::close_reason &reason) {
    constexpr double kCloseSeconds = 5;
    stream_.reset();
    SetDeadline(std::min(kCloseSeconds, options_.idle_timeout));
    socket_.async_close(reason, Then([](ErrorCode) {}));
  }

  const ServerOptions &options_;
  const Quota::Share place_;
  websocket::stream<Socket, false> socket_;
  // Null once the connection is closing.
  std::unique_ptr<VoskStream> stream_;
  State state_ = kWriting;
  boost::beast::flat_buffer message_;
  std::string reply_;
};

}  // namespace

void ServeWebsocket(Service *service, IoLoop *loop, const HttpRequest &request,
                    Socket *socket, Quota::Share *place) {
  auto stream = std::make_unique<VoskStream>(service->model, service->options);
  stream->Open();
  const auto connection = std::make_shared<WebsocketConnection>(
      service, loop, std::move(*socket), std::move(*place), std::move(stream));
  loop->connections.push_back(connection);
  connection->Accept(request);
}

}  // namespace cortado
}  // namespace kaldi
