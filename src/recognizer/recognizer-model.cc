#include "recognizer/recognizer-model.h"

#include "decoder/lazy-graph.h"
#include "device/cu-device.h"
#include "hmm/hmm-utils.h"
#include "recognizer/model-state.h"
#include "util/return-memory.h"

namespace kaldi {
inline namespace cortado {

namespace {

DeviceKind SelectCard(int32 card) {
  if (card == RecognizerModel::kCpu) return DeviceKind::kCpu;
  CuDevice &device = CuDevice::Instantiate();
  if (card == RecognizerModel::kBestDevice) {
    device.SelectGpuId("optional");
  } else {
    device.SelectGpuId("yes", card);
  }
  return device.Enabled() ? DeviceKind::kGpu : DeviceKind::kCpu;
}

}  // namespace

RecognizerModel::State::State(const std::string &path, const ModelFlags &flags)
    : folder(path, flags), word_ids(folder.symbols.Ids()), finisher(folder) {
  const GraphFiles &files = folder.files;
  if (files.hclg.empty()) {
    lookahead_graph = ReadLookaheadFor(folder.models->transitions, files.hcl,
                                       files.grammar, files.disambig);
  } else {
    static_graph = ReadGraphFor(folder.models->transitions, files.hclg);
  }
}

void RecognizerModel::State::Start(const ComputeDevice &device) {
  on_gpu = device.kind == DeviceKind::kGpu;
  if (on_gpu && folder.weights_silence_only_on_cpu)
    folder.models->features.silence_weighting_config = {};
  if (lookahead_graph) {
    pipeline.emplace(device, *folder.models, *lookahead_graph, folder.config);
  } else {
    pipeline.emplace(device, *folder.models, std::exchange(static_graph, {}),
                     folder.config);
  }
  pipeline->SetSpeller(
      [this](int32 word) { return folder.symbols.Symbol(word); });
  batcher.emplace(DynamicBatcherConfig(), &*pipeline);
  ReturnFreedMemory();
}

void RecognizerModel::State::CountBusy(int change) {
  const std::lock_guard<std::mutex> lock(mutex);
  if ((num_busy += change) == 0) fell_idle.notify_all();
}

void RecognizerModel::State::WaitUntilIdle() {
  std::unique_lock<std::mutex> lock(mutex);
  fell_idle.wait(lock, [this] { return num_busy == 0; });
}

std::shared_ptr<RecognizerModel> RecognizerModel::Load(
    const std::string &folder, const ModelFlags &flags, int32 card) {
  auto state = std::make_unique<State>(folder, flags);
  state->Start(DecodingDevice(SelectCard(card), state->folder.precision));
  return std::shared_ptr<RecognizerModel>(
      new RecognizerModel(std::move(state)));
}

RecognizerModel::RecognizerModel(std::unique_ptr<State> state)
    : state_(std::move(state)) {}
RecognizerModel::~RecognizerModel() = default;

const ModelFolder &RecognizerModel::Folder() const { return state_->folder; }
bool RecognizerModel::OnGpu() const { return state_->on_gpu; }
float RecognizerModel::SampleRate() const {
  return state_->folder.models->features.GetSamplingFrequency();
}
int32 RecognizerModel::FindWord(const std::string &word) const {
  const auto found = state_->word_ids.find(word);
  return found == state_->word_ids.end() ? -1 : found->second;
}
bool RecognizerModel::TakesPhrases() const {
  return state_->lookahead_graph.has_value();
}
OnlinePipelineStats RecognizerModel::Stats() const {
  return state_->pipeline->Stats();
}
void RecognizerModel::WaitUntilIdle() {
  state_->WaitUntilIdle();
  state_->pipeline->WaitForResults();
}

}  // namespace cortado
}  // namespace kaldi
