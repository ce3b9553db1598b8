// Speech to words, for one stream of audio. Recognisers are cheap: their model
// does the work, for many of them in one batch.

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "recognizer/recognizer-model.h"
#include "recognizer/transcript.h"

namespace kaldi {
inline namespace cortado {

// For a word that is boosted by no stated amount.
constexpr float kDefaultBoost = 3;

struct RecognizerOptions {
  // Of the audio; 0 for the model's.
  float sample_rate = 0;

  // Only these words are recognised, and in this order they are likeliest. Each
  // phrase is words between spaces. The model must take phrases.
  std::vector<std::string> phrases;
  // Each word's cost in the graph falls by so much, in natural logarithms.
  std::vector<std::pair<std::string, float>> boosts;

  // Whether an endpoint ends a segment. These two are the model's by default.
  std::optional<bool> reset_on_endpoint;
  // Its silence phones are not read.
  std::optional<OnlineEndpointConfig> endpoint_rules;

  // Multiplies the graph costs of a lattice; by default the folder's.
  std::optional<float> lm_weight;
  int32 max_alternatives = 0;
  bool wants_partials = true, wants_partial_words = false;
  bool wants_lattices = false;
};

// For callers that cannot refuse a phrase list: if the model takes none, this
// boosts the words instead.
void SetPhrasesOrBoosts(const RecognizerModel &model,
                        std::vector<std::string> phrases,
                        RecognizerOptions *options);

// What follows a part of a stream. Either end gives at least one segment.
enum class Ending {
  kNone,
  // The network's context of the latest audio goes to the next segment.
  kSegment,
  // More audio may follow as a new stream, whose times run on.
  kStream,
};

// One thread at a time. Faulty audio or a lack of room never throws: it gives a
// last segment with an error, and so does each further part up to the stream's
// end.
class Recognizer {
 public:
  using Reply = std::function<void(Heard)>;
  struct Part {
    Recognizer *recognizer;
    StreamInput input;
  };

  // Throws as SetOptions() does.
  explicit Recognizer(std::shared_ptr<RecognizerModel> model,
                      RecognizerOptions options = {});
  // Drops what is queued, without waiting for it. A reply that has begun may
  // still be running. It must not be the model's last owner inside a reply.
  ~Recognizer();

  const RecognizerOptions &Options() const;
  // For the parts that follow; phrases and boosts for the segments that begin
  // in those. Throws, and changes nothing, if a value is out of range.
  void SetOptions(RecognizerOptions options);
  // Of the phrases and boosts. The model lacks them, so they were left out.
  const std::vector<std::string> &UnknownWords() const;

  // Takes now the channel and memory that the first part would. False if there
  // is no room for that long.
  bool Open(double wait_seconds = 0);

  // Samples are on the scale of 16-bit ones, in any number.
  Heard Feed(Span<const float> samples, Ending ending = Ending::kNone);
  // The same without waiting. Replies come in order, on the model's threads or
  // this one, and must be quick. The caller bounds what is queued.
  void Queue(std::vector<float> samples, Ending ending, Reply reply);
  // One part for each of several recognisers of one model, as one batch.
  // Scores on the device are read after `written`.
  static std::vector<Heard> FeedTogether(Span<const Part> parts,
                                         const Event *written = nullptr);

 private:
  class State;
  const std::shared_ptr<RecognizerModel> model_;
  const std::shared_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
