#include "server/form-data.h"

#include <gtest/gtest.h>

#include <vector>

#include "base/random.h"
#include "server/refusal.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Fields = std::vector<std::pair<std::string, std::string>>;

Fields Read(const std::string &body,
            const char *type = "Multipart/Form-Data; a=b; Boundary=\"x=y\"") {
  Fields fields;
  ReadFormData(type, body, [&](const FormPart &part) {
    fields.emplace_back(part.name + part.filename, part.content);
  });
  return fields;
}

TEST(FormDataTest, ReadsAnyContentAndRefusesEveryTruncation) {
  const std::string near_misses[] = {"\r\n", "\r\n--x=", "--", "-x=z", {0}};
  Rng rng(0);
  for (int32 trial = 0; trial < 50; ++trial) {
    std::string body = trial % 2 ? "A preamble\r\n" : "";
    Fields fields;
    for (int32 i = rng.Int(0, 3); i > 0; --i) {
      std::string content;
      for (int32 j = rng.Int(0, 6); j > 0; --j)
        content += near_misses[rng.Int(0, 4)];
      body +=
          "--x=y\r\nContent-Type: audio/wav\r\ncontent-disposition: form-data; "
          "filename=\"; name=\\\"é\"; name=n\r\n\r\n" +
          content + "\r\n";
      fields.emplace_back("n; name=\"é", content);
    }
    body += "--x=y--";
    EXPECT_EQ(Read(body), fields);
    EXPECT_EQ(Read(body + "\r\nAn epilogue"), fields);
    while (body.pop_back(), !body.empty()) EXPECT_THROW(Read(body), Refusal);
  }
}

TEST(FormDataTest, RefusesOtherTypesAndNamelessParts) {
  for (const char *type : {"", "text/plain; boundary=x", "multipart/form-data"})
    EXPECT_THROW(Read("--x--", type), Refusal);
  for (const std::string header :
       {"", "Content-Disposition: form-data\r\n", "no colon\r\n"})
    EXPECT_THROW(Read("--x=y\r\n" + header + "\r\ntext\r\n--x=y--"), Refusal);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
