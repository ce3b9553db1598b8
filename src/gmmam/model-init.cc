#include "gmmam/model-init.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

int32 LeafOf(const ContextDependency &tree, const EventType &event) {
  const std::optional<int32> pdf = tree.ToPdfMap().Map(event);
  if (!pdf || *pdf < 0)
    KALDI_ERR << "The tree has no leaf for some of the statistics; use those "
                 "that it was built from.";
  return *pdf;
}

std::string PhonesOfPdf(const TransitionModel &model, int32 pdf) {
  std::set<int32> phones;
  for (int32 id = 1; id <= model.NumTransitionIds(); ++id)
    if (model.TransitionIdToPdf(id) == pdf)
      phones.insert(model.TransitionIdToPhone(id));
  std::string list;
  for (const int32 phone : phones) list += std::to_string(phone) + ' ';
  return list;
}

}  // namespace

Gaussian GaussianOf(const GaussStats &stats, double variance_floor) {
  Gaussian gaussian{1, Vector<double>(stats.Dim()),
                    Vector<double>(stats.Dim())};
  for (int32 d = 0; d < stats.Dim(); ++d) {
    gaussian.mean(d) = stats.Mean(d);
    gaussian.variance(d) = std::max(stats.Variance(d), variance_floor);
  }
  return gaussian;
}

Gaussian GaussianOfOnes(const std::string &dim_text) {
  constexpr int32 kLargestDim = 10000;
  int32 dim = 0;
  if (!ParseNumber(dim_text, &dim) || dim < 1 || dim > kLargestDim)
    KALDI_ERR << "The dimension must be from 1 to " << kLargestDim << ", not "
              << dim_text << '.';
  Vector<double> ones(dim);
  ones.Set(1);
  return {1, ones, ones};
}

GmmModel FlatStartModel(const ContextDependency &tree,
                        const HmmTopology &topology, const Gaussian &gaussian,
                        float perturbation, Rng *rng) {
  GmmModel model{TransitionModel(tree, topology), {}};
  for (int32 left = tree.NumPdfs(); left > 0; --left) {
    Gaussian moved = gaussian;
    for (int32 d = 0; d < moved.mean.Dim(); ++d)
      moved.mean(d) +=
          perturbation * rng->Gauss() * std::sqrt(moved.variance(d));
    model.pdfs.push_back(MixtureOf({moved}));
  }
  return model;
}

std::vector<GaussStats> StatsOfLeaves(const ContextDependency &tree,
                                      const TreeStats &stats) {
  std::vector<GaussStats> leaves(tree.NumPdfs());
  for (const auto &[event, part] : stats.by_event)
    leaves[LeafOf(tree, event)].Add(part);
  return leaves;
}

Vector<float> OccupanciesOf(const std::vector<GaussStats> &leaves) {
  Vector<float> counts(static_cast<int32>(leaves.size()));
  for (int32 pdf = 0; pdf < counts.Dim(); ++pdf)
    counts(pdf) = static_cast<float>(leaves[pdf].Count());
  return counts;
}

GmmModel ModelFromLeaves(const ContextDependency &tree,
                         const HmmTopology &topology,
                         const std::vector<GaussStats> &leaves,
                         double variance_floor) {
  GmmModel model{TransitionModel(tree, topology), {}};
  GaussStats all;
  for (const GaussStats &leaf : leaves) all.Add(leaf);
  if (!(all.Count() > 0))
    KALDI_ERR << "The tree statistics are empty; gather them over more data.";
  for (int32 pdf = 0; pdf < static_cast<int32>(leaves.size()); ++pdf) {
    const bool is_empty = !(leaves[pdf].Count() > 0);
    if (is_empty)
      KALDI_WARN << "Tree has pdf-id " << pdf
                 << " with no stats; corresponding phone list: "
                 << PhonesOfPdf(model.transitions, pdf);
    model.pdfs.push_back(
        MixtureOf({GaussianOf(is_empty ? all : leaves[pdf], variance_floor)}));
  }
  return model;
}

void InheritPdfs(const ContextDependency &old_tree, const GmmModel &old_model,
                 const ContextDependency &tree, const TreeStats &stats,
                 GmmModel *model) {
  const int32 shift = old_tree.CentralPosition() - tree.CentralPosition();
  if (shift > 0 || old_tree.ContextWidth() - shift > tree.ContextWidth() ||
      old_model.Dim() != model->Dim() ||
      static_cast<size_t>(old_tree.NumPdfs()) > old_model.pdfs.size())
    KALDI_ERR << "The old model must belong to the old tree, and have the same "
                 "features and no wider a context.";
  std::vector<std::map<int32, double>> counts(model->pdfs.size());
  for (const auto &[event, part] : stats.by_event) {
    EventType old_event;
    for (const auto &[key, value] : event)
      if (key == kPdfClass || key + shift >= 0)
        old_event.emplace_back(key == kPdfClass ? key : key + shift, value);
    counts[LeafOf(tree, event)][LeafOf(old_tree, old_event)] += part.Count();
  }
  for (size_t pdf = 0; pdf < counts.size(); ++pdf) {
    const auto most = std::max_element(
        counts[pdf].begin(), counts[pdf].end(),
        [](const auto &a, const auto &b) { return a.second < b.second; });
    if (most != counts[pdf].end())
      model->pdfs[pdf] = old_model.pdfs[most->first];
  }
}

}  // namespace cortado
}  // namespace kaldi
