#pragma once

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include "server/connection.h"

namespace kaldi {
inline namespace cortado {

using HttpRequest =
    boost::beast::http::request<boost::beast::http::string_body>;

// Takes over a socket that has asked for an upgrade, with its place among the
// connections. If there is no room, it throws a Refusal and takes neither.
void ServeWebsocket(Service *service, IoLoop *loop, const HttpRequest &request,
                    Socket *socket, Quota::Share *place);

}  // namespace cortado
}  // namespace kaldi
