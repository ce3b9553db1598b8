#include "device/gpu-code.h"

#include <gtest/gtest.h>

namespace kaldi {
inline namespace cortado {

namespace {

using Fit = GpuCode::Fit;

TEST(GpuCodeTest, NativeCodeKeepsToItsGenerationAndPtxGoesOn) {
  const GpuCode code(12040, "sm_60 sm_86 compute_86");
  for (const auto &[capability, kind] : {std::pair(52, Fit::kNone),
                                         {60, Fit::kNative},
                                         {61, Fit::kNative},
                                         {70, Fit::kNone},
                                         {80, Fit::kNone},
                                         {89, Fit::kNative},
                                         {90, Fit::kNeedsCompiling},
                                         {120, Fit::kNeedsCompiling}})
    EXPECT_EQ(code.FitOn(capability, 13000).kind, kind) << capability;
  EXPECT_EQ(code.ToString(),
            "CUDA 12.4 with native code for 6.0, 8.6 and PTX for 8.6");
  EXPECT_NE(code.FitOn(90, 13000).problem.find(
                "./configure --use-cuda --cuda-arch=90 "),
            std::string::npos);
}

TEST(GpuCodeTest, SuffixesNarrowATarget) {
  EXPECT_EQ(GpuCode(13000, "sm_100a").FitOn(100, 13000).kind, Fit::kNative);
  EXPECT_EQ(GpuCode(13000, "sm_100a compute_100a").FitOn(103, 13000).kind,
            Fit::kNone);
  EXPECT_EQ(GpuCode(13000, "compute_100f").FitOn(103, 13000).kind,
            Fit::kNeedsCompiling);
  EXPECT_EQ(GpuCode(13000, "compute_100f").FitOn(120, 13000).kind, Fit::kNone);
}

TEST(GpuCodeTest, AnEarlierDriverRunsOnlyNativeCode) {
  const GpuCode code(12040, "sm_70 compute_70");
  EXPECT_EQ(code.FitOn(70, 12020).kind, Fit::kNative);
  EXPECT_EQ(code.FitOn(80, 12020).kind, Fit::kNone);
  EXPECT_NE(code.FitOn(80, 12020).problem.find("CUDA 12.2"), std::string::npos);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
