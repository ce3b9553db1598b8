#include "tree/questions.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/io-funcs.h"
#include "base/random.h"
#include "tree/context-dep.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Group = std::vector<int32>;

// From random halves, moves single members across while that gains likelihood.
std::array<Group, 2> BestHalves(const Group &group,
                                const std::vector<GaussStats> &points,
                                Rng *rng) {
  constexpr int kNumTries = 20;
  constexpr double kLeastGain = 1e-4;
  std::array<Group, 2> best;
  double best_likelihood = 0;
  for (int attempt = 0; attempt < kNumTries; ++attempt) {
    std::vector<int32> sides(group.size());
    for (size_t i = 0; i < group.size(); i += 2) sides[i] = 1;
    rng->Shuffle(&sides);
    std::array<GaussStats, 2> sums;
    for (size_t i = 0; i < group.size(); ++i)
      sums[sides[i]].Add(points[group[i]]);
    double likelihood = sums[0].LogLikelihood() + sums[1].LogLikelihood();
    for (bool moved = true; std::exchange(moved, false);) {
      for (size_t i = 0; i < group.size(); ++i) {
        if (std::count(sides.begin(), sides.end(), sides[i]) == 1) continue;
        std::array<GaussStats, 2> trial = sums;
        trial[sides[i]].Add(points[group[i]], -1);
        trial[1 - sides[i]].Add(points[group[i]]);
        const double trial_likelihood =
            trial[0].LogLikelihood() + trial[1].LogLikelihood();
        if (trial_likelihood <= likelihood + kLeastGain) continue;
        likelihood = trial_likelihood;
        sums = std::move(trial);
        sides[i] = 1 - sides[i];
        moved = true;
      }
    }
    if (attempt > 0 && likelihood <= best_likelihood) continue;
    best_likelihood = likelihood;
    best = {};
    for (size_t i = 0; i < group.size(); ++i)
      best[sides[i]].push_back(group[i]);
  }
  return best;
}

}  // namespace

void ContextOptions::Register(OptionsItf *options) {
  options->Register("context-width", &width, "Phones in a context");
  options->Register("central-position", &central_position,
                    "The modelled phone's place in the context, from 0");
}

void ContextOptions::Check() const {
  constexpr int32 kWidest = 64;
  if (central_position < 0 || central_position >= width || width > kWidest)
    KALDI_ERR << "--central-position=" << central_position
              << " must lie within --context-width=" << width
              << ", which may be at most " << kWidest << '.';
}

PhoneSets ClusterPhones(const TreeStats &stats, const PhoneSets &sets,
                        int32 central_position, const IntegerSet &pdf_classes) {
  std::map<int32, size_t> set_of_phone;
  for (size_t i = 0; i < sets.size(); ++i)
    for (const int32 phone : sets[i])
      if (!set_of_phone.emplace(phone, i).second)
        KALDI_ERR << "Phone " << phone << " is in two sets; keep it in one.";
  std::vector<GaussStats> points(sets.size());
  bool any = false;
  for (const auto &[event, part] : stats.by_event) {
    const auto set =
        set_of_phone.find(ValueOfKey(event, central_position).value_or(0));
    if (set == set_of_phone.end() ||
        !pdf_classes.Has(ValueOfKey(event, kPdfClass).value_or(-1)))
      continue;
    points[set->second].Add(part);
    any = true;
  }
  if (!any)
    KALDI_ERR << "The statistics have none of the phones in these pdf classes; "
                 "check --pdf-class-list and --central-position.";

  std::vector<Group> groups{Group(sets.size())};
  std::iota(groups[0].begin(), groups[0].end(), 0);
  Rng rng;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].size() < 2) continue;
    for (Group &half : BestHalves(groups[i], points, &rng))
      groups.push_back(std::move(half));
  }
  PhoneSets result;
  for (size_t i = groups.size() > 1 ? 1 : 0; i < groups.size(); ++i) {
    std::vector<int32> &phones = result.emplace_back();
    for (const int32 set : groups[i])
      phones.insert(phones.end(), sets[set].begin(), sets[set].end());
    std::sort(phones.begin(), phones.end());
  }
  return result;
}

Questions::Questions(PhoneSets sets, int32 context_width,
                     int32 num_pdf_classes) {
  std::vector<std::vector<int32>> distinct;
  for (std::vector<int32> &set : sets) {
    set = IntegerSet(set).Sorted();
    if (std::find(distinct.begin(), distinct.end(), set) == distinct.end())
      distinct.push_back(set);
  }
  for (int32 position = 0; position < context_width; ++position)
    by_key[position] = distinct;
  std::vector<int32> classes;
  for (int32 last = 0; last + 1 < num_pdf_classes; ++last) {
    classes.push_back(last);
    by_key[kPdfClass].push_back(classes);
  }
}

void Questions::Read(std::istream &is, bool binary) {
  by_key.clear();
  ExpectToken(is, binary, "<Questions>");
  while (PeekToken(is, binary) == 'K') {
    ExpectToken(is, binary, "<Key>");
    std::vector<std::vector<int32>> &sets =
        by_key[ReadBasicType<int32>(is, binary)];
    ExpectToken(is, binary, "<QuestionsForKey>");
    for (int32 left = ReadCount(is, binary, "number of questions"); left > 0;
         --left) {
      ReadIntegerVector(is, binary, &sets.emplace_back());
      sets.back() = IntegerSet(sets.back()).Sorted();
    }
    ExpectToken(is, binary, "<RefineClustersOptions>");
    if (ReadBasicType<int32>(is, binary) != 0)
      KALDI_ERR << "Refining questions is not supported; compile them with "
                   "--num-iters-refine=0.";
    ReadBasicType<int32>(is, binary);
    ExpectToken(is, binary, "</RefineClustersOptions>");
    ExpectToken(is, binary, "</QuestionsForKey>");
  }
  ExpectToken(is, binary, "</Questions>");
}

void Questions::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<Questions>");
  for (const auto &[key, sets] : by_key) {
    WriteToken(os, binary, "<Key>");
    WriteBasicType(os, binary, key);
    WriteToken(os, binary, "<QuestionsForKey>");
    WriteBasicType(os, binary, static_cast<int32>(sets.size()));
    for (const std::vector<int32> &set : sets)
      WriteIntegerVector(os, binary, set);
    WriteToken(os, binary, "<RefineClustersOptions>");
    for (const int32 no_refinement : {0, 2})
      WriteBasicType(os, binary, no_refinement);
    WriteToken(os, binary, "</RefineClustersOptions>");
    WriteToken(os, binary, "</QuestionsForKey>");
  }
  WriteToken(os, binary, "</Questions>");
}

}  // namespace cortado
}  // namespace kaldi
