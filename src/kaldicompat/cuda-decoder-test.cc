#include "kaldicompat/cuda-decoder.h"

#include <algorithm>

#include "cudamatrix/device-matrix.h"
#include "fstext/fstext-utils.h"
#include "testing/expect-error.h"
#include "testing/on-each-device.h"
#include "testing/search-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

// It runs on the GPU if one is selected, whatever the test's own stream is.
class CudaDecoderTest : public ::testing::Test {
 protected:
  using Decoder = cuda_decoder::CudaDecoder;

  void Advance(const std::vector<int32> &channels, int32 first, int32 end) {
    for (int32 t = first; t < end; ++t) {
      std::vector<std::pair<int32, const float *>> frames;
      for (const int32 channel : channels)
        frames.emplace_back(channel, scores_.View().RowData(t + channel));
      decoder_.AdvanceDecoding(frames);
    }
  }

  std::vector<int32> Words(int32 channel, bool uses_finals = true) {
    Lattice path;
    std::vector<Lattice *> paths{&path};
    decoder_.GetBestPath({channel}, paths, uses_finals);
    std::vector<int32> ids, words;
    EXPECT_TRUE(fst::GetLinearSymbolSequence(path, &ids, &words, nullptr));
    EXPECT_EQ(static_cast<int32>(ids.size()),
              decoder_.NumFramesDecoded(channel));
    return words;
  }

  Matrix<float> ScoresByLabel() {
    const Matrix<float> by_pdf = UntiedScores(120, &rng_);
    Matrix<float> scores(by_pdf.NumRows(), kNumSamplePdfs + 1);
    for (int32 t = 0; t < scores.NumRows(); ++t)
      std::copy_n(by_pdf.RowData(t), kNumSamplePdfs, scores.RowData(t) + 1);
    return scores;
  }

  Rng rng_{5};
  const Stream stream_{GpuAvailableForTests() ? DeviceKind::kGpu
                                              : DeviceKind::kCpu};
  const cuda_decoder::CudaFst graph_{ToVectorFst(RandomGraph(100, &rng_))};
  const DeviceMatrix scores_{stream_, ScoresByLabel(), "test"};
  Decoder decoder_{(stream_.Wait(), graph_), {}, 3};
};

TEST_F(CudaDecoderTest, ResultsLastUntilTheChannelIsFinalized) {
  decoder_.InitDecoding({0, 2});
  Advance({0, 2}, 0, 50);
  cuda_decoder::PartialHypothesis *partial = nullptr;
  decoder_.GetPartialHypothesis(2, &partial);
  std::string text;
  for (const int32 word : Words(2, false))
    text += (text.empty() ? "" : " ") + std::to_string(word);
  EXPECT_EQ(partial->out_str, text);
  Advance({0, 2}, 50, 100);
  const std::vector<int32> words = Words(2);
  EXPECT_EQ(Words(2), words);
  EXPECT_GT(decoder_.Usage(2).device_bytes, 0u);
  EXPECT_GT(decoder_.Usage(2).host_bytes, 0u);

  const std::vector<int32> others = Words(0);
  decoder_.FinalizeDecoding({2});
  decoder_.FinalizeDecoding({2, 1});
  EXPECT_EQ(decoder_.Usage(2).device_bytes + decoder_.Usage(2).host_bytes, 0u);
  KALDI_EXPECT_ERROR(Words(2), "Channel 2 has been finalized");
  KALDI_EXPECT_ERROR(Advance({2}, 0, 1), "Channel 2 has been finalized");
  EXPECT_EQ(Words(0), others);

  // Asking for results on the way has changed nothing.
  decoder_.InitDecoding({2});
  Advance({2}, 0, 100);
  EXPECT_EQ(Words(2), words);
  decoder_.InitDecoding({2});
  EXPECT_EQ(decoder_.NumFramesDecoded(2), 0);
}

TEST_F(CudaDecoderTest, NamesWhatIsMisused) {
  KALDI_EXPECT_ERROR(decoder_.InitDecoding({3}), "no channel 3");
  decoder_.InitDecoding({1});
  KALDI_EXPECT_ERROR(Advance({1, 1}, 0, 1), "listed twice");
  Lattice lattice;
  KALDI_EXPECT_ERROR(decoder_.ConcurrentGetRawLatticeSingleChannel(1, &lattice),
                     "PrepareForGetRawLattice");
  KALDI_EXPECT_ERROR(decoder_.ReadConfig({}), "FinalizeDecoding");
  KALDI_EXPECT_ERROR(decoder_.EndpointDetected(1),
                     "SetOutputFrameShiftInSeconds");
  Fill(stream_, NAN, scores_);
  stream_.Wait();
  Advance({1}, 0, 2);
  KALDI_EXPECT_ERROR(Words(1), "NaN");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
