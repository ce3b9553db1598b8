#include "vosk/nlsml.h"

#include "base/number-text.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::string Escaped(const std::string &text) {
  std::string xml;
  for (const char c : text)
    xml += c == '&'   ? "&amp;"
           : c == '<' ? "&lt;"
           : c == '>' ? "&gt;"
                      : std::string(1, c);
  return xml;
}

}  // namespace

std::string Nlsml(const std::vector<Alternative> &alternatives) {
  std::string xml = "<?xml version=\"1.0\"?>\n<result grammar=\"default\">\n";
  if (alternatives.empty())
    xml +=
        "<interpretation confidence=\"1.0\">\n<instance/>\n"
        "<input><noinput/></input>\n</interpretation>\n";
  for (const Alternative &alternative : alternatives) {
    const std::string text = Escaped(alternative.text);
    xml += "<interpretation grammar=\"default\" confidence=\"";
    AppendReal(alternative.score, 6, &xml);
    xml.append("\">\n<input mode=\"speech\">").append(text);
    xml.append("</input>\n<instance>").append(text);
    xml += "</instance>\n</interpretation>\n";
  }
  return xml + "</result>\n";
}

}  // namespace cortado
}  // namespace kaldi
