#include "server/form-data.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/rfc7230.hpp>

#include "server/refusal.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

namespace beast = boost::beast;
namespace http = beast::http;

// Of a header's value such as `form-data; name="file"`; empty if it is absent.
std::string Parameter(beast::string_view value, beast::string_view name) {
  value.remove_prefix(std::min(value.find(';'), value.size()));
  for (const auto &[key, parameter] : http::param_list(value))
    if (beast::iequals(key, name)) return std::string(parameter);
  return "";
}

// `text` starts with the line break after a boundary.
FormPart ReadPart(std::string_view text) {
  constexpr size_t kLongestHeader = 8192;
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  const size_t blank = text.substr(0, kLongestHeader).find(kBlankLine);
  if (blank != std::string_view::npos) {
    // Beast reads fields only after a start line.
    const size_t size = blank + kBlankLine.size();
    const std::string header =
        "HTTP/1.1 200 OK" + std::string(text.substr(0, size));
    http::response_parser<http::empty_body> parser;
    parser.skip(true);
    beast::error_code error;
    parser.put(boost::asio::buffer(header), error);
    const auto disposition = parser.get()[http::field::content_disposition];
    FormPart part{Parameter(disposition, "name"),
                  Parameter(disposition, "filename"), text.substr(size)};
    if (!error && !part.name.empty()) return part;
  }
  throw Refusal(Refusal::kBadRequest,
                "A part of the form has no Content-Disposition with a name.");
}

}  // namespace

void ReadFormData(std::string_view content_type, std::string_view body,
                  const std::function<void(const FormPart &)> &take) {
  constexpr size_t kLongestBoundary = 70;
  const beast::string_view type(content_type.data(), content_type.size()),
      wanted = "multipart/form-data";
  const std::string boundary = Parameter(type, "boundary");
  if (!beast::iequals(type.substr(0, wanted.size()), wanted) ||
      boundary.empty() || boundary.size() > kLongestBoundary)
    throw Refusal(Refusal::kBadRequest,
                  "Send the file as multipart/form-data with a boundary, as "
                  "curl -F file=@speech.wav does.");
  const std::string delimiter = "\r\n--" + boundary;
  const auto take_through = [&body](std::string_view mark) {
    const size_t size = body.find(mark);
    if (size == std::string_view::npos)
      throw Refusal(Refusal::kBadRequest,
                    "The form ends before its last boundary.");
    const std::string_view before = body.substr(0, size);
    body.remove_prefix(size + mark.size());
    return before;
  };
  take_through("--" + boundary);
  while (!StartsWith(body, "--")) take(ReadPart(take_through(delimiter)));
}

}  // namespace cortado
}  // namespace kaldi
