// The page at /, which is page.html.

#pragma once

#include <string>

namespace kaldi {
inline namespace cortado {

struct Page {
  std::string html;
  // Its Content-Security-Policy, which fits only this copy.
  std::string policy;
};

Page MakePage(bool asks_for_key);

}  // namespace cortado
}  // namespace kaldi
