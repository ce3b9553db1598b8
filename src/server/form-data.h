// The parts of a multipart/form-data body (RFC 7578).

#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace kaldi {
inline namespace cortado {

struct FormPart {
  std::string name, filename;
  // Within the body.
  std::string_view content;
};

// Throws a Refusal if `content_type` is another, or the body is malformed.
void ReadFormData(std::string_view content_type, std::string_view body,
                  const std::function<void(const FormPart &)> &take);

}  // namespace cortado
}  // namespace kaldi
