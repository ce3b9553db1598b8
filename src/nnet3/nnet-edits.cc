#include "nnet3/nnet-edits.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/nnet-dropout-component.h"
#include "nnet3/nnet-fixed-component.h"
#include "nnet3/nnet-low-rank.h"
#include "nnet3/nnet-recurrent-component.h"
#include "nnet3/nnet-updatable-component.h"
#include "nnet3/nnet-utils.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

bool Matches(const std::string &name, const std::string &pattern) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

// The components that are `eligible` and match name=PATTERN, by default "*".
std::vector<int32> Select(const Nnet &nnet, ConfigLine *line,
                          bool (*eligible)(const Component &)) {
  const auto pattern = line->GetOr<std::string>("name", "*");
  std::vector<int32> selected;
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (Matches(nnet.GetComponentName(c), pattern) &&
        eligible(*nnet.GetComponent(c)))
      selected.push_back(c);
  return selected;
}

template <typename T>
bool Is(const Component &component) {
  return component.As<T>() != nullptr;
}

// Calls `edit` on each selected component that is a T, and counts them.
template <typename T, typename Edit>
size_t EditEach(ConfigLine *line, Nnet *nnet, Edit edit) {
  const std::vector<int32> selected = Select(*nnet, line, Is<T>);
  for (const int32 c : selected) edit(*nnet->GetComponent(c)->As<T>());
  return selected.size();
}

void ConvertToFixedAffine(ConfigLine *line, Nnet *nnet) {
  const std::vector<int32> selected = Select(*nnet, line, IsAffine);
  for (const int32 c : selected) {
    auto *affine = nnet->GetComponent(c)->As<UpdatableComponent>();
    auto fixed = std::make_unique<FixedAffineComponent>();
    fixed->linear_params = std::move(affine->linear_params);
    fixed->bias_params = std::move(affine->bias_params);
    nnet->SetComponent(nnet->GetComponentName(c), std::move(fixed));
  }
  KALDI_LOG << "Converted " << selected.size()
            << " components to FixedAffineComponent.";
}

void DropOrphanNodes(ConfigLine *line, Nnet *nnet) {
  RemoveOrphanNodes(line->GetOr("remove-orphan-inputs", false), nnet);
}

void DropOrphanComponents(ConfigLine * /*line*/, Nnet *nnet) {
  RemoveOrphanComponents(nnet);
}

void DropOrphans(ConfigLine *line, Nnet *nnet) {
  DropOrphanNodes(line, nnet);
  RemoveOrphanComponents(nnet);
}

void SetRate(ConfigLine *line, Nnet *nnet) {
  const auto rate = line->Require<float>("learning-rate");
  const size_t count = EditEach<UpdatableComponent>(
      line, nnet, [&](auto &c) { c.SetUnderlyingLearningRate(rate); });
  KALDI_LOG << "Set learning rates for " << count << " components.";
}

void SetRateFactor(ConfigLine *line, Nnet *nnet) {
  const auto factor = line->Require<float>("learning-rate-factor");
  const size_t count = EditEach<UpdatableComponent>(
      line, nnet, [&](auto &c) { c.learning_rate_factor = factor; });
  KALDI_LOG << "Set learning rate factors for " << count << " components.";
}

void SetDropoutProportion(ConfigLine *line, Nnet *nnet) {
  const auto proportion = line->Require<float>("proportion");
  const auto set = [&](auto &c) { c.dropout_proportion = proportion; };
  const size_t count = EditEach<DropoutComponent>(line, nnet, set) +
                       EditEach<GeneralDropoutComponent>(line, nnet, set) +
                       EditEach<DropoutMaskComponent>(line, nnet, set);
  KALDI_LOG << "Set dropout proportions for " << count << " components.";
}

void RenameNode(ConfigLine *line, Nnet *nnet) {
  const auto old_name = line->Require<std::string>("old-name");
  const int32 node = nnet->GetNodeIndex(old_name);
  if (node < 0)
    KALDI_ERR << "There is no node '" << old_name
              << "'; nnet3-info lists them.";
  nnet->SetNodeName(node, line->Require<std::string>("new-name"));
}

void RemoveOutputNodes(ConfigLine *line, Nnet *nnet) {
  const auto pattern = line->Require<std::string>("name");
  std::vector<int32> outputs;
  for (int32 node = 0; node < nnet->NumNodes(); ++node)
    if (nnet->IsOutputNode(node) && Matches(nnet->GetNodeName(node), pattern))
      outputs.push_back(node);
  nnet->RemoveNodes(outputs);
  KALDI_LOG << "Removed " << outputs.size() << " output nodes.";
}

void ApplySvd(ConfigLine *line, Nnet *nnet) {
  FactorizationOptions options;
  line->Get("bottleneck-dim", &options.bottleneck_dim);
  line->Get("energy-threshold", &options.energy_threshold);
  line->Get("shrinkage-threshold", &options.shrinkage_threshold);
  if (options.bottleneck_dim <= 0 && options.energy_threshold <= 0.0f)
    KALDI_ERR << "Give a positive bottleneck-dim or energy-threshold.";
  if (options.energy_threshold > 0.0f)
    CheckRange("energy-threshold", options.energy_threshold, 0.0, 1.0);
  const int32 count =
      FactorizeComponents(Select(*nnet, line, IsAffine), options, nnet);
  KALDI_LOG << "Factorized " << count << " components.";
}

void ReduceRanks(ConfigLine *line, Nnet *nnet) {
  const int32 rank = line->RequireDim("rank");
  int32 count = 0;
  for (const int32 c : Select(*nnet, line, IsAffine))
    if (ReduceRank(c, rank, nnet)) ++count;
  KALDI_LOG << "Reduced the rank of " << count << " components.";
}

constexpr struct {
  const char *name;
  void (*apply)(ConfigLine *, Nnet *);
} kDirectives[] = {
    {"apply-svd", ApplySvd},
    {"convert-to-fixed-affine", ConvertToFixedAffine},
    {"reduce-rank", ReduceRanks},
    {"remove-orphan-components", DropOrphanComponents},
    {"remove-orphan-nodes", DropOrphanNodes},
    {"remove-orphans", DropOrphans},
    {"remove-output-nodes", RemoveOutputNodes},
    {"rename-node", RenameNode},
    {"set-dropout-proportion", SetDropoutProportion},
    {"set-learning-rate", SetRate},
    {"set-learning-rate-factor", SetRateFactor},
};

void ApplyDirective(ConfigLine *line, Nnet *nnet) {
  std::string names;
  for (const auto &directive : kDirectives) {
    if (line->FirstToken() == directive.name)
      return directive.apply(line, nnet);
    names += (names.empty() ? "" : ", ") + std::string(directive.name);
  }
  KALDI_ERR << "There is no such directive; use one of " << names << ".";
}

}  // namespace

void ReadEditConfig(std::istream &edits, Nnet *nnet) {
  for (ConfigLine &line : ReadConfigLines(edits)) {
    try {
      ApplyDirective(&line, nnet);
      line.CheckAllUsed();
      nnet->Check();
    } catch (...) {
      RethrowWithContext("In the edit " + line.Quoted());
    }
  }
}

void ReadNnetConfig(const std::string &rxfilename, uint64 seed, Nnet *nnet) {
  ReadFrom(rxfilename, [&](std::istream &is) {
    if (ReadBinaryMarker(is))
      KALDI_ERR << "This is a binary file, not a network config; check the "
                   "order of the arguments.";
    nnet->ReadConfig(is, seed);
  });
}

void NnetEditOptions::Register(OptionsItf *options) {
  options->Register("nnet-config", &nnet_config,
                    "A config file whose nodes and components are added, or "
                    "replace those of the same name");
  options->Register("learning-rate", &learning_rate,
                    "Unless negative, the new learning rate; each component "
                    "multiplies it by its own factor");
  options->Register("edits-config", &edits_config,
                    "A file with one edit directive on each line, applied "
                    "after --nnet-config");
  options->Register(
      "edits", &edits,
      "Edit directives separated by ';', applied after --edits-config, such as "
      "'remove-output-nodes name=output-xent; remove-orphans'");
  options->Register("scale", &scale,
                    "Multiplies the trainable parameters and the statistics");
  options->Register("prepare-for-test", &prepare_for_test,
                    "Put batch normalisation and dropout in test mode");
}

void NnetEditOptions::ApplyConfigAndLearningRate(Nnet *nnet) const {
  if (!nnet_config.empty()) ReadNnetConfig(nnet_config, /*seed=*/0, nnet);
  if (!std::isfinite(learning_rate))
    KALDI_ERR << "--learning-rate must be a finite number.";
  if (learning_rate >= 0.0f) SetLearningRate(learning_rate, nnet);
}

void NnetEditOptions::ApplyEdits(Nnet *nnet) const {
  if (!edits_config.empty())
    ReadFrom(edits_config, [&](std::istream &is) { ReadEditConfig(is, nnet); });
  std::string lines = edits;
  std::replace(lines.begin(), lines.end(), ';', '\n');
  std::istringstream is(lines);
  ReadEditConfig(is, nnet);
}

void NnetEditOptions::ApplyScale(Nnet *nnet) const {
  if (!std::isfinite(scale)) KALDI_ERR << "--scale must be a finite number.";
  ScaleNnet(scale, nnet);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
