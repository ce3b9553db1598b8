#include "recognizer/recognizer.h"

#include <future>
#include <set>
#include <sstream>

#include "recognizer/transcriber.h"
#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"
#include "testing/small-folder.h"
#include "testing/small-recognizer.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Audio = std::vector<float>;
using Model = std::shared_ptr<RecognizerModel>;

constexpr SmallFolder::Graph kGraphs[] = {SmallFolder::kStatic,
                                          SmallFolder::kLookahead};

int64 Count(const std::string &word, const RecognizedSegment &segment) {
  return std::count_if(
      segment.words.begin(), segment.words.end(),
      [&](const RecognizedWord &heard) { return heard.word == word; });
}

class RecognizerTest : public OnEachDevice {
 protected:
  Model Load(SmallFolder::Graph graph = SmallFolder::kStatic,
             ModelFlags::List flags = {}) const {
    flags.emplace_back("cuda-worker-threads", "2");
    return RecognizerModel::Load(SmallFolder(graph).Path(""), {{}, flags},
                                 GetParam() == DeviceKind::kGpu
                                     ? RecognizerModel::kBestDevice
                                     : RecognizerModel::kCpu);
  }

  Audio Seconds(float seconds) {
    return RandomAudio(static_cast<int32>(seconds * kSmallSampleRate), &rng_);
  }

  static RecognizedSegment Whole(const Model &model, const Audio &audio,
                                 const RecognizerOptions &options = {}) {
    return Joined(
        Recognizer(model, options).Feed(audio, Ending::kStream).segments);
  }

  Rng rng_{1};
};

TEST_P(RecognizerTest, BothKindsOfGraphGiveTheSameTimedWords) {
  const Audio audio = Seconds(4);
  const RecognizedSegment expected = Whole(Load(), audio),
                          lazy = Whole(Load(SmallFolder::kLookahead), audio);
  ASSERT_GT(expected.words.size(), 10u);
  ASSERT_EQ(lazy.text, expected.text);
  for (size_t i = 0; i < lazy.words.size(); ++i)
    EXPECT_NEAR(lazy.words[i].start, expected.words[i].start, 0.01);
  EXPECT_NEAR(lazy.end, 4, 0.03);
}

TEST_P(RecognizerTest, ManyQueuedStreamsGetTheirOwnWordsInOrder) {
  for (const SmallFolder::Graph graph : kGraphs) {
    // Every segment of the second composes anew.
    const Model model = Load(
        graph, {{"reset-on-endpoint", "true"}, {"lookahead-cache-mem", "0"}});
    constexpr int kStreams = 12;
    std::vector<Audio> audio;
    std::vector<std::unique_ptr<Recognizer>> recognizers;
    std::vector<std::vector<RecognizedSegment>> segments(kStreams);
    std::vector<size_t> answered(kStreams);
    for (int i = 0; i < kStreams; ++i) {
      const Audio &own = audio.emplace_back(Seconds(4));
      recognizers.push_back(std::make_unique<Recognizer>(model));
      for (size_t first = 0, end = 0; first < own.size(); first = end) {
        end = std::min<size_t>(own.size(), first + rng_.Int(1, 2000));
        recognizers[i]->Queue(
            {own.data() + first, own.data() + end},
            end == own.size() ? Ending::kStream : Ending::kNone,
            [&, i, first, end](const Heard &heard) {
              EXPECT_EQ(std::exchange(answered[i], end), first);
              segments[i].insert(segments[i].end(), heard.segments.begin(),
                                 heard.segments.end());
            });
      }
      if (i % 3 == 2) recognizers[i].reset();
    }
    model->WaitUntilIdle();
    EXPECT_EQ(model->Stats().open_streams, 0);
    EXPECT_EQ(model->Stats().failed_streams, 0);
    for (int i = 0; i < kStreams; ++i) {
      if (!recognizers[i]) continue;
      EXPECT_GE(segments[i].size(), 3u);
      EXPECT_EQ(Joined(segments[i]).text, Whole(model, audio[i]).text);
    }
  }
}

TEST_P(RecognizerTest, BoostsChangeOnlyTheirStream) {
  for (const SmallFolder::Graph graph : kGraphs) {
    const Model model = Load(graph);
    const Audio audio = Seconds(4);
    const RecognizedSegment usual = Whole(model, audio);
    RecognizerOptions options;
    options.boosts = {{"two", 4}, {"six", -50}, {"seven", 1}};
    Recognizer boosted(model, options), plain(model);
    EXPECT_EQ(boosted.UnknownWords(), std::vector<std::string>{"seven"});
    StreamInput input{StreamInput::kAudio, audio};
    input.is_last = true;
    const std::vector<Recognizer::Part> parts = {{&boosted, input},
                                                 {&plain, input}};
    const std::vector<Heard> heard = Recognizer::FeedTogether(parts);
    EXPECT_GT(Count("two", heard[0].segments[0]), Count("two", usual));
    EXPECT_GT(Count("six", usual), 0);
    EXPECT_EQ(Count("six", heard[0].segments[0]), 0);
    EXPECT_EQ(heard[1].segments[0].text, usual.text);
  }
}

TEST_P(RecognizerTest, PhrasesRestrictTheSegmentsThatBeginAfterThem) {
  const Model model = Load(SmallFolder::kLookahead);
  const auto vocabulary = [](const Heard &heard) {
    std::set<std::string> words;
    for (const RecognizedWord &word : heard.segments.at(0).words)
      words.insert(word.word);
    return words;
  };
  Recognizer recognizer(model);
  recognizer.Feed(Seconds(1));
  RecognizerOptions options;
  options.phrases = {"two  three", "nine"};
  recognizer.SetOptions(options);
  EXPECT_EQ(recognizer.UnknownWords(), std::vector<std::string>{"nine"});
  EXPECT_EQ(vocabulary(recognizer.Feed(Seconds(5), Ending::kSegment)).size(),
            5u);
  EXPECT_EQ(vocabulary(recognizer.Feed(Seconds(5), Ending::kSegment)),
            (std::set<std::string>{"two", "three"}));

  const Model fixed = Load();
  KALDI_EXPECT_ERROR(Recognizer(fixed, options), "needs a lookahead graph");
  RecognizerOptions lenient;
  SetPhrasesOrBoosts(*fixed, {"two three"}, &lenient);
  EXPECT_EQ(Recognizer(fixed, lenient).Options().boosts.size(), 2u);
  options.phrases = {"nine"};
  KALDI_EXPECT_ERROR(recognizer.SetOptions(options), "'nine'");
  EXPECT_EQ(recognizer.Options().phrases.size(), 2u);
}

TEST_P(RecognizerTest, GivesAlternativesAndWeighsTheGraph) {
  const Model model = Load();
  const Audio audio = Seconds(2);
  RecognizerOptions options;
  options.max_alternatives = 4;
  const RecognizedSegment usual = Whole(model, audio, options);
  ASSERT_EQ(usual.alternatives.size(), 4u);
  EXPECT_EQ(usual.alternatives[0].text, usual.text);
  EXPECT_EQ(usual.alternatives[0].words.size(), usual.words.size());
  for (size_t i = 1; i < 4; ++i) {
    EXPECT_LE(usual.alternatives[i].score, usual.alternatives[i - 1].score);
    EXPECT_NE(usual.alternatives[i].text, usual.alternatives[i - 1].text);
  }
  EXPECT_EQ(Whole(model, {}, options).alternatives.size(), 1u);
  // Each word costs the graph more than staying in a phone does.
  options.lm_weight = 10;
  EXPECT_LT(Whole(model, audio, options).words.size(), usual.words.size());
  options.lm_weight = -1;
  KALDI_EXPECT_ERROR(Recognizer(model, options), "LM weight");
}

TEST_P(RecognizerTest, TimesRunOnThroughPartialsSegmentsAndStreams) {
  for (const SmallFolder::Graph graph : kGraphs) {
    RecognizerOptions options;
    options.wants_partial_words = true;
    options.sample_rate = 2 * kSmallSampleRate;
    Recognizer recognizer(Load(graph), options);
    EXPECT_FALSE(recognizer.Feed(Seconds(2)).at_endpoint);
    Heard heard = recognizer.Feed(Seconds(2));
    EXPECT_TRUE(heard.at_endpoint && heard.segments.empty());
    heard = recognizer.Feed({}, Ending::kSegment);
    EXPECT_TRUE(heard.partial.empty() && !heard.at_endpoint);
    const double first_end = heard.segments.at(0).end;
    EXPECT_EQ(recognizer.Feed({}, Ending::kStream).segments.at(0).start,
              first_end);
    heard = recognizer.Feed(Seconds(2));
    ASSERT_GT(heard.partial_words.size(), 2u);
    std::string text;
    double time = 2;
    for (const RecognizedWord &word : heard.partial_words) {
      text += (text.empty() ? "" : " ") + word.word;
      EXPECT_GE(word.start, std::exchange(time, word.end) - 1e-6);
    }
    EXPECT_EQ(text, heard.partial);
    EXPECT_LT(time, 3);
  }
}

TEST_P(RecognizerTest, AFailedStreamSaysSoToItsEndAndHoldsNothing) {
  const Model model = Load(SmallFolder::kStatic, {{"num-channels", "1"}});
  Recognizer first(model), second(model);
  ASSERT_TRUE(first.Open());
  EXPECT_FALSE(second.Open());
  const auto error = [](const Heard &heard) {
    return heard.segments.at(0).error;
  };
  EXPECT_NE(error(second.Feed(Seconds(1))).find("--num-channels"),
            std::string::npos);
  const std::string why = error(first.Feed(Audio(2000, NAN)));
  EXPECT_NE(why.find("NaN"), std::string::npos);
  EXPECT_EQ(model->Stats().open_streams, 0);
  EXPECT_EQ(error(first.Feed(Seconds(1), Ending::kStream)), why);
  EXPECT_EQ(error(first.Feed(Seconds(1), Ending::kStream)), "");
}

TEST_P(RecognizerTest, BadScoresFailOnlyTheirStream) {
  for (const SmallFolder::Graph graph : kGraphs) {
    const Model model = Load(graph);
    std::vector<std::unique_ptr<Recognizer>> recognizers;
    std::vector<Matrix<float>> scores(3, Matrix<float>(5, 12));
    scores[1](2, 3) = NAN;
    for (float &score : scores[2].Row(2)) score = -INFINITY;
    std::vector<Recognizer::Part> parts;
    for (const Matrix<float> &own : scores) {
      recognizers.push_back(std::make_unique<Recognizer>(model));
      parts.push_back({recognizers.back().get(), {StreamInput::kScores}});
      parts.back().input.frames = own;
      parts.back().input.is_last = true;
    }
    const std::vector<Heard> heard = Recognizer::FeedTogether(parts);
    EXPECT_EQ(heard[0].segments.at(0).error, "");
    EXPECT_NE(heard[1].segments.at(0).error.find("NaN"), std::string::npos);
    EXPECT_NE(heard[2].segments.at(0).error.find("no path"), std::string::npos);
  }
}

TEST_P(RecognizerTest, TranscribesAChannelOrTheMixAndNamesBadFiles) {
  const Model model = Load(SmallFolder::kStatic, {{"num-channels", "1"}});
  Matrix<float> stereo(2, 34000);
  Audio right = Seconds(17), mix;
  for (int32 i = 0; i < stereo.NumCols(); ++i) {
    stereo(1, i) = right[i] = std::round(right[i] / 4);
    stereo(0, i) = static_cast<float>(rng_.Int(-2000, 2000));
    mix.push_back((stereo(0, i) + stereo(1, i)) / 2);
  }
  std::ostringstream wav;
  WaveData(kSmallSampleRate, stereo).Write(wav);
  std::vector<RecognizedSegment> heard(4);
  Transcriber transcriber(model, 3);
  for (const int32 channel : {kMixOfChannels, 0, 1, 2}) {
    TranscriptionJob job;
    job.name = "talk";
    job.open = [&] { return std::make_unique<std::istringstream>(wav.str()); };
    job.channel = channel;
    if (channel == 0)
      job.on_read = [](double seconds) {
        if (seconds > 16.5) KALDI_ERR << "Too long.";
      };
    job.on_done = [&, channel](std::vector<RecognizedSegment> segments) {
      heard[channel + 1] = Joined(std::move(segments));
    };
    transcriber.Submit(job);
  }
  transcriber.Wait();
  EXPECT_EQ(heard[0].text, Whole(model, mix).text);
  EXPECT_EQ(heard[1].error, "talk: Too long.");
  EXPECT_EQ(heard[2].text, Whole(model, right).text);
  EXPECT_NE(heard[3].error.find("no channel 2"), std::string::npos);
}

KALDI_TEST_ON_EACH_DEVICE(RecognizerTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
