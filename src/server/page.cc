#include "server/page.h"

#include <boost/algorithm/string/replace.hpp>

#include <random>

asm(R"(
  .pushsection .rodata
cortado_page_html:
  .incbin "server/page.html"
  .byte 0
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const char cortado_page_html[];

namespace kaldi {
inline namespace cortado {

Page MakePage(bool asks_for_key) {
  std::random_device random;
  std::string nonce;
  for (int i = 0; i < 4; ++i) nonce += std::to_string(random());
  Page page{cortado_page_html,
            "default-src 'none'; script-src 'nonce-{{nonce}}' blob:; "
            "style-src 'nonce-{{nonce}}'; connect-src 'self'; img-src data:; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"};
  boost::replace_all(page.policy, "{{nonce}}", nonce);
  boost::replace_all(page.html, "{{nonce}}", nonce);
  boost::replace_all(page.html, "{{hidden}}", asks_for_key ? "" : "hidden");
  return page;
}

}  // namespace cortado
}  // namespace kaldi
