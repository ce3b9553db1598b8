#include "server/http-connection.h"

#include <sys/socket.h>

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/stream_traits.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/rfc6455.hpp>

#include <optional>
#include <sstream>

#include "base/number-text.h"
#include "server/openai-upload.h"
#include "server/page.h"
#include "server/websocket-connection.h"

namespace kaldi {
inline namespace cortado {

namespace {

namespace http = boost::beast::http;
using http::field;
using http::verb;

constexpr const char *kUploadPath = "/v1/audio/transcriptions";
constexpr size_t kLongestHeader = 32 << 10, kBufferBytes = 64 << 10;

std::string_view View(boost::beast::string_view text) {
  return {text.data(), text.size()};
}

class HttpConnection final : public Connection {
 public:
  HttpConnection(Service *service, IoLoop *loop, Socket socket)
      : Connection(service, loop),
        options_(service->options),
        socket_(std::move(socket)),
        place_(&service->connections) {}

  void Start() {
    Run([this] {
      socket_.set_option(asio::ip::tcp::no_delay(true));
      if (!place_.GrowTo(1))
        throw Refusal(Refusal::kFull, "The server has all the ",
                      options_.max_connections,
                      " connections that it takes (--max-connections); try "
                      "again later.");
      ReadHeader();
    });
  }

 private:
  enum State { kReadingHeader, kReadingBody, kWorking, kWriting };

  // All that belongs to one request.
  struct Exchange {
    explicit Exchange(Service *service)
        : bytes(&service->upload_bytes), upload(service->options) {
      parser.header_limit(kLongestHeader);
      parser.body_limit(UINT64_MAX);
    }

    Quota::Share bytes;
    http::request_parser<http::string_body> parser;
    http::response<http::empty_body> response;
    OpenAiUpload upload;
    Document answer;
    Timer timer;
    // Why the step in progress was cancelled.
    std::optional<Refusal> interruption;
  };

  const HttpRequest &Request() const { return exchange_->parser.get(); }
  std::string_view Header(field name) const { return View(Request()[name]); }

  void Enter(State state, double seconds) {
    state_ = state;
    SetDeadline(seconds);
  }

  void Check() override {
    const Service::Phase phase = service_.phase;
    const bool is_between_requests = state_ == kReadingHeader &&
                                     has_answered_ &&
                                     !exchange_->parser.got_some();
    if (phase == Service::kClosing || (state_ == kWriting && IsOverdue()) ||
        (is_between_requests && (IsOverdue() || phase != Service::kServing)) ||
        (state_ == kWorking && ClientHasLeft())) {
      exchange_->upload.Cancel();
      boost::beast::close_socket(socket_);
    } else if (state_ == kWriting) {
      return;
    } else if (phase == Service::kEnding ||
               (phase == Service::kDraining && state_ == kReadingHeader)) {
      Interrupt(Stopping());
    } else if (state_ == kReadingHeader && IsOverdue()) {
      Interrupt(Refusal(Refusal::kTimeout, "No whole header came in ",
                        options_.header_timeout, " s (--header-timeout)."));
    } else if (state_ == kReadingBody && IsOverdue()) {
      Interrupt(Refusal(Refusal::kTimeout, "The upload paused for ",
                        options_.idle_timeout, " s (--idle-timeout)."));
    } else if (state_ == kReadingBody &&
               exchange_->timer.Elapsed() > options_.upload_timeout) {
      Interrupt(Refusal(Refusal::kTimeout, "The upload took more than ",
                        options_.upload_timeout, " s (--upload-timeout)."));
    }
  }

  bool ClientHasLeft() {
    char byte = 0;
    const ssize_t count =
        recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  }

  void Interrupt(const Refusal &refusal) {
    exchange_->interruption = refusal;
    exchange_->upload.Cancel();
    socket_.cancel();
  }

  // After a read, or work: false if nobody is left to answer.
  bool GoesOn(ErrorCode error = {}) {
    if (!socket_.is_open()) return false;
    if (exchange_->interruption) throw Refusal(*exchange_->interruption);
    if (error == http::error::header_limit ||
        error == http::error::buffer_overflow)
      throw Refusal(Refusal::kTooLarge, "A header may have ", kLongestHeader,
                    " bytes.");
    const ErrorCode end = http::error::end_of_stream;
    if (error.category() == end.category() && error != end)
      throw Refusal(Refusal::kBadRequest,
                    "The request is not valid HTTP: ", error.message(), ".");
    return !error;
  }

  void ReadHeader() {
    exchange_.emplace(&service_);
    Enter(kReadingHeader, options_.header_timeout);
    http::async_read_header(socket_, buffer_, exchange_->parser,
                            Then([this](ErrorCode error) {
                              if (GoesOn(error)) Route();
                            }));
  }

  void Route() {
    const std::string_view target = View(Request().target()),
                           path = target.substr(0, target.find('?'));
    if (service_.phase != Service::kServing) throw Stopping();
    CheckOrigin();
    if (boost::beast::websocket::is_upgrade(Request())) {
      CheckKey();
      ServeWebsocket(&service_, &loop_, Request(), &socket_, &place_);
    } else if (Request().method() == verb::options) {
      AllowPreflight();
    } else if (path == kUploadPath) {
      CheckMethod(verb::post);
      CheckKey();
      StartUpload();
    } else if (path == "/") {
      CheckMethod(verb::get);
      Page page = MakePage(service_.access.NeedsKey());
      exchange_->response.set("Content-Security-Policy", page.policy);
      Respond({"text/html; charset=utf-8", std::move(page.html)});
    } else if (path == "/healthz") {
      CheckMethod(verb::get);
      Respond({"text/plain", "ok\n"});
    } else if (path == "/metrics") {
      CheckMethod(verb::get);
      CheckKey();
      RespondWith([this] {
        return Document{"text/plain; version=0.0.4", PrometheusText(service_)};
      });
    } else {
      throw Refusal(Refusal::kNotFound, "There is nothing at ", Quoted(path),
                    "; the server has /, ", kUploadPath,
                    ", /metrics, /healthz, and a websocket at any path.");
    }
  }

  // Browsers let any page open a websocket or post a form, even to loopback.
  void CheckOrigin() {
    const std::string_view origin = Header(field::origin);
    if (origin.empty()) return;
    if (!service_.access.AllowsOrigin(origin, Header(field::host)))
      throw Refusal(Refusal::kForbidden, "Pages of ", Quoted(origin),
                    " may not call this server; add it to --allowed-origins.");
    exchange_->response.set(field::access_control_allow_origin,
                            Request()[field::origin]);
  }

  void AllowPreflight() {
    exchange_->response.set(field::access_control_allow_methods, "GET, POST");
    exchange_->response.set(field::access_control_allow_headers,
                            Request()[field::access_control_request_headers]);
    Respond({"text/plain", ""});
  }

  void CheckKey() {
    if (service_.access.Admits({Header(field::authorization),
                                View(Request().target()),
                                Header(field::sec_websocket_protocol)}))
      return;
    exchange_->response.set(field::www_authenticate, "Bearer");
    throw Refusal(Refusal::kUnauthorized,
                  "The API key is missing or wrong; send it in the header "
                  "Authorization: Bearer KEY.");
  }

  void CheckMethod(verb wanted) {
    const verb method = Request().method();
    if ((method == verb::head ? verb::get : method) == wanted) return;
    exchange_->response.set(field::allow, http::to_string(wanted));
    throw Refusal(Refusal::kWrongMethod, "This path takes ", wanted, ".");
  }

  // Bytes count only once they have come, or a silent client could take all.
  void CheckUploadSize(uint64 announced) {
    const Quota &total = service_.upload_bytes;
    const auto received = static_cast<int64>(Request().body().size());
    const int64 limit = std::min(options_.max_upload_bytes, total.Limit());
    if (std::max<uint64>(announced, received) > static_cast<uint64>(limit))
      throw Refusal(Refusal::kTooLarge, "An upload may have ", limit,
                    " bytes (--max-upload-bytes); compress or divide it.");
    if (static_cast<int64>(announced) > total.Limit() - total.Used() ||
        !exchange_->bytes.GrowTo(received))
      throw Refusal(Refusal::kFull,
                    "The server has no room for another upload "
                    "(--max-total-upload-bytes); try again later.");
  }

  void StartUpload() {
    CheckUploadSize(exchange_->parser.content_length().value_or(0));
    exchange_->timer.Reset();
    // Beast reads as much at a time as the buffer has room for.
    buffer_.reserve(kBufferBytes);
    if (!boost::beast::iequals(Request()[field::expect], "100-continue"))
      return ReadBody();
    Write("HTTP/1.1 100 Continue\r\n\r\n", [this] { ReadBody(); });
  }

  void ReadBody() {
    if (exchange_->parser.is_done()) return Transcribe();
    Enter(kReadingBody, options_.idle_timeout);
    exchange_->parser.eager(true);
    http::async_read_some(socket_, buffer_, exchange_->parser,
                          Then([this](ErrorCode error) {
                            if (!GoesOn(error)) return;
                            CheckUploadSize(0);
                            ReadBody();
                          }));
  }

  void Transcribe() {
    using Segments = std::vector<RecognizedSegment>;
    state_ = kWorking;
    auto job = std::make_shared<TranscriptionJob>();
    Offload(
        [this, job] {
          *job = exchange_->upload.MakeJob(
              service_.model, Header(field::content_type), Request().body());
        },
        [this, job] {
          if (!GoesOn()) return;
          job->on_done = Later<Segments>([this](Segments segments) {
            if (!GoesOn()) return;
            RespondWith([this, segments = std::move(segments)] {
              Document answer = exchange_->upload.Answer(segments);
              ++service_.metrics.uploads;
              return answer;
            });
          });
          service_.transcriber.Submit(std::move(*job));
        });
  }

  void RespondWith(std::function<Document()> make) {
    state_ = kWorking;
    Offload([this, make = std::move(make)] { exchange_->answer = make(); },
            [this] { Respond(exchange_->answer); });
  }

  void Refuse(const Refusal &refusal) override {
    auto &response = exchange_->response;
    response.result(Refusal::kCodes[refusal.reason].http_status);
    if (response.result() == http::status::service_unavailable)
      response.set(field::retry_after, "1");
    Respond(OpenAiError(refusal));
  }

  void Respond(const Document &document) {
    auto &response = exchange_->response;
    const bool stays_open =
        response.result() == http::status::ok && exchange_->parser.is_done() &&
        Request().keep_alive() && service_.phase == Service::kServing;
    response.set(field::connection, stays_open ? "keep-alive" : "close");
    response.set(field::content_type, document.content_type);
    response.set(field::cache_control, "no-store");
    response.set("X-Content-Type-Options", "nosniff");
    response.content_length(document.text.size());
    std::ostringstream bytes;
    bytes << response.base();
    if (Request().method() != verb::head) bytes << document.text;
    exchange_.emplace(&service_);
    has_answered_ = true;
    Write(bytes.str(), [this, stays_open] {
      if (stays_open) return ReadHeader();
      shutdown(socket_.native_handle(), SHUT_WR);
      Linger();
    });
  }

  void Write(std::string bytes, std::function<void()> next) {
    Enter(kWriting, options_.idle_timeout);
    outgoing_ = std::move(bytes);
    asio::async_write(socket_, asio::buffer(outgoing_),
                      Then([next = std::move(next)](ErrorCode error) {
                        if (!error) next();
                      }));
  }

  // Closing with bytes unread would reset the connection, and most clients send
  // their whole request before they look for its answer.
  void Linger() {
    constexpr double kPauseSeconds = 2;
    if (exchange_->timer.Elapsed() > options_.upload_timeout) return;
    SetDeadline(kPauseSeconds);
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(kBufferBytes / 4),
                            Then([this](ErrorCode error) {
                              if (!error) Linger();
                            }));
  }

  const ServerOptions &options_;
  Socket socket_;
  Quota::Share place_;
  State state_ = kWriting;
  bool has_answered_ = false;
  boost::beast::flat_buffer buffer_{kBufferBytes};
  // Never empty.
  std::optional<Exchange> exchange_{&service_};
  std::string outgoing_;
};

}  // namespace

void ServeHttp(Service *service, IoLoop *loop, Socket socket) {
  const auto connection =
      std::make_shared<HttpConnection>(service, loop, std::move(socket));
  loop->connections.push_back(connection);
  connection->Start();
}

}  // namespace cortado
}  // namespace kaldi
