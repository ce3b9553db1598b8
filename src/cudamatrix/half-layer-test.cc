#include "cudamatrix/half-layer.h"

#include "base/random.h"
#include "cudamatrix/device-matrix.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

TEST(HalfTest, KeepsEveryHalfAndRoundsToTheNearestEven) {
  for (uint32 bits = 0; bits < 0x7c00; ++bits) {
    const float value = Half{static_cast<uint16>(bits)}.Value();
    ASSERT_EQ(Half::From(value).bits, bits);
    ASSERT_EQ(Half::From(-value).bits, bits | 0x8000);
    const float next =
        bits == 0x7bff ? 65536 : Half{static_cast<uint16>(bits + 1)}.Value();
    const float middle = (value + next) / 2;
    ASSERT_EQ(Half::From(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half::From(std::nextafter(middle, 0.0f)).bits, bits);
    ASSERT_EQ(Half::From(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(Half{0x3c00}.Value(), 1);
  EXPECT_EQ(Half{1}.Value(), 0x1p-24f);
  EXPECT_EQ(Half::From(-1e9f).Value(), -INFINITY);
  EXPECT_TRUE(std::isnan(Half::From(NAN).Value()));
}

struct Shape {
  int32 steps, step_rows, terms, term_dim, outputs;
};

class HalfLayerTest : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (!IsSkipped() && stream().OnGpu() && !GpuRunsHalfLayers())
      GTEST_SKIP() << "this GPU or build has no half layers";
  }

  std::vector<float> RandomFloats(size_t count) {
    std::vector<float> values(count);
    for (float &value : values)
      value = static_cast<float>(rng_.Int(-999, 999)) / 1000;
    return values;
  }
  std::vector<Half> RandomHalves(size_t count) {
    std::vector<Half> halves;
    for (const float value : RandomFloats(count))
      halves.push_back(Half::From(value));
    return halves;
  }
  // In an arena of `size` halves, with padded rows. Some stand for zeros.
  std::vector<HalfBlock> RandomBlocks(int32 count, int32 rows, int32 cols,
                                      size_t size) {
    std::vector<HalfBlock> blocks(count);
    for (HalfBlock &block : blocks) {
      block.stride = cols / kHalvesInAPack + rng_.Int(0, 2);
      const int32 room =
          static_cast<int32>(size / kHalvesInAPack) - rows * block.stride;
      block.offset = rng_.WithProbability(0.1f) ? -1 : rng_.Int(0, room);
    }
    return blocks;
  }

  // `is_plain` leaves out all that follows the product, and writes floats.
  void ExpectTheDefinedOutputs(const Shape &shape, bool is_plain) {
    const auto [steps, step_rows, num_terms, term_dim, outputs] = shape;
    const int32 rows = steps * step_rows, depth = num_terms * term_dim;
    const std::vector<Half> arena = RandomHalves(
                                size_t{4} * step_rows *
                                (std::max(term_dim, outputs) + 16)),
                            weights = RandomHalves(
                                static_cast<size_t>(outputs) * depth);
    const std::vector<HalfBlock> terms =
                                     RandomBlocks(steps * num_terms, step_rows,
                                                  term_dim, arena.size()),
                                 bypass = RandomBlocks(steps, step_rows,
                                                       outputs, arena.size());
    const std::vector<float> vectors = RandomFloats(size_t{3} * outputs);
    const DeviceBuffer<Half> arena_there(stream(), arena, "test"),
        weights_there(stream(), weights, "test"),
        halves(stream(), static_cast<size_t>(rows) * outputs, "test");
    const DeviceBuffer<HalfBlock> terms_there(stream(), terms, "test"),
        bypass_there(stream(), bypass, "test");
    const DeviceBuffer<float> vectors_there(stream(), vectors, "test"),
        floats(stream(), halves.Size(), "test");
    stream().FillBytes(halves.Data(), 0xff, halves.Size() * sizeof(Half));
    stream().FillBytes(floats.Data(), 0xff, floats.Size() * sizeof(float));
    HalfLayer layer{arena_there.Data(),
                    steps,
                    step_rows,
                    terms_there.Data(),
                    num_terms,
                    term_dim,
                    {weights_there.Data(), outputs, depth}};
    if (is_plain) {
      layer.float_output = floats.Data();
    } else {
      layer.bias = vectors_there.Data();
      layer.rectifies = true;
      layer.scale = layer.bias + outputs;
      layer.offset = layer.scale + outputs;
      layer.bypass = bypass_there.Data();
      layer.bypass_scale = 0.75f;
      layer.half_output = halves.Data();
    }
    RunHalfLayer(stream(), layer);
    const std::vector<Half> found_halves = halves.ToHost();
    const std::vector<float> found_floats = floats.ToHost();

    const auto value = [&](HalfBlock block, int32 row, int32 col) -> double {
      return block.offset < 0
                 ? 0
                 : arena[(block.offset + row % shape.step_rows * block.stride) *
                             kHalvesInAPack +
                         col]
                       .Value();
    };
    for (int32 i = 0; i < rows * outputs; ++i) {
      const int32 row = i / outputs, col = i % outputs, step = row / step_rows;
      double sum = 0;
      for (int32 k = 0; k < depth; ++k)
        sum +=
            value(terms[step * num_terms + k / term_dim], row, k % term_dim) *
            weights[col * depth + k].Value();
      if (is_plain) {
        ASSERT_NEAR(found_floats[i], sum, 1e-4) << row << ' ' << col;
        continue;
      }
      sum = std::max(0.0, sum + vectors[col]) * vectors[outputs + col] +
            vectors[2 * outputs + col] + 0.75 * value(bypass[step], row, col);
      ASSERT_NEAR(found_halves[i].Value(), sum, 1e-4 + std::abs(sum) / 2000)
          << row << ' ' << col;
    }
  }

  Rng rng_{7};
};

TEST_P(HalfLayerTest, GivesTheDefinedOutputsAtEveryEdgeOfItsTiles) {
  for (const Shape &shape :
       {Shape{1, 1, 1, 8, 8}, Shape{5, 27, 2, 40, 96}, Shape{3, 50, 3, 32, 160},
        Shape{2, 67, 1, 72, 256}, Shape{17, 2, 2, 104, 312}}) {
    SCOPED_TRACE(shape.outputs);
    ExpectTheDefinedOutputs(shape, true);
    ExpectTheDefinedOutputs(shape, false);
  }
  ExpectTheDefinedOutputs({7, 19, 2, 24, 101}, true);
  ExpectTheDefinedOutputs({7, 19, 2, 24, 132}, true);
}

TEST_P(HalfLayerTest, BothDevicesRoundAlike) {
  Matrix<float> values(40, 13);
  for (float &value : values.Elements())
    value = std::ldexp(RandomFloats(1)[0], rng_.Int(-28, 18));
  const DeviceBuffer<Half> halves(stream(), size_t{40} * 16, "test");
  ConvertToHalves(stream(), DeviceMatrix(stream(), values, "test"),
                  {halves.Data(), 40, 16});
  const std::vector<Half> found = halves.ToHost();
  for (int32 i = 0; i < 40 * 16; ++i)
    ASSERT_EQ(found[i].bits,
              Half::From(i % 16 < 13 ? values(i / 16, i % 16) : 0).bits);
}

KALDI_TEST_ON_EACH_DEVICE(HalfLayerTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
