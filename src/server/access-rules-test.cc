#include "server/access-rules.h"

#include <gtest/gtest.h>

namespace kaldi {
inline namespace cortado {

namespace {

TEST(AccessRulesTest, AdmitsOnlyTheWholeKey) {
  const AccessRules rules("a%+", "", true);
  EXPECT_TRUE(rules.Admits({"bearer  a%+", "/", ""}));
  EXPECT_TRUE(rules.Admits({"", "/x?y=1&api_key=%61%25+", ""}));
  EXPECT_TRUE(rules.Admits({"", "/", "cortado, api-key.a%25%2b"}));
  EXPECT_FALSE(rules.Admits({"Basic a%+", "/", ""}));
  for (const std::string guess : {"", "a", "a%+a%+", "b%+", "%", "%6", "%zz"})
    EXPECT_FALSE(rules.Admits(
        {"Bearer " + guess, "/?api_key=" + guess, "api-key." + guess}));
  EXPECT_TRUE(AccessRules("", "", true).Admits({}));
}

TEST(AccessRulesTest, AllowsLocalAndListedOrigins) {
  const AccessRules rules("", "https://a.test, https://b.test:8", true);
  for (const char *origin : {"http://localhost", "https://127.0.0.1:4200",
                             "http://[::1]:9", "https://b.test:8"})
    EXPECT_TRUE(rules.AllowsOrigin(origin, "localhost:2700")) << origin;
  for (const char *origin : {"null", "http://localhost.foe.test",
                             "http://a.test", "https://b.test:80"})
    EXPECT_FALSE(rules.AllowsOrigin(origin, "localhost:2700")) << origin;
  EXPECT_TRUE(AccessRules("", "*", true).AllowsOrigin("null", ""));
}

TEST(AccessRulesTest, AStrangeNameForLoopbackNeedsAKey) {
  const auto allows = [](const char *key, bool on_loopback) {
    return AccessRules(key, "", on_loopback)
        .AllowsOrigin("http://asr.test:2700", "asr.test:2700");
  };
  EXPECT_FALSE(allows("", true));
  EXPECT_TRUE(allows("key", true));
  EXPECT_TRUE(allows("", false));
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
