#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

inline ::testing::AssertionResult FailsNaming(
    const std::function<void()> &action, const std::string &text) {
  try {
    action();
  } catch (const KaldiFatalError &error) {
    if (std::string(error.what()).find(text) != std::string::npos)
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "The error was: " << error.what();
  }
  return ::testing::AssertionFailure() << "There was no error.";
}

}  // namespace cortado
}  // namespace kaldi

// `statement` must throw a KaldiFatalError whose message holds `text`.
#define KALDI_EXPECT_ERROR(statement, text) \
  EXPECT_TRUE(::kaldi::FailsNaming([&] { statement; }, text))
