// The semirings of lattices, as OpenFst weights with Kaldi's names.

#pragma once

#include <fst/arc.h>
#include <fst/weight.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace fst {
inline namespace cortado {

// A graph cost and an acoustic cost. Plus keeps the pair with the lower sum.
template <class Real>
class LatticeWeightTpl {
 public:
  using T = Real;
  using ReverseWeight = LatticeWeightTpl;

  LatticeWeightTpl() = default;
  LatticeWeightTpl(T graph, T acoustic) : graph_(graph), acoustic_(acoustic) {}

  T Value1() const { return graph_; }
  T Value2() const { return acoustic_; }
  void SetValue1(T graph) { graph_ = graph; }
  void SetValue2(T acoustic) { acoustic_ = acoustic; }

  static LatticeWeightTpl Zero() { return {kInfinity, kInfinity}; }
  static LatticeWeightTpl One() { return {0, 0}; }
  static LatticeWeightTpl NoWeight() { return {kNan, kNan}; }
  static const std::string &Type() {
    static const std::string type = "lattice" + std::to_string(sizeof(T));
    return type;
  }
  static constexpr uint64_t Properties() {
    return kLeftSemiring | kRightSemiring | kCommutative | kPath | kIdempotent;
  }

  bool Member() const {
    return (std::isfinite(graph_) && std::isfinite(acoustic_)) ||
           *this == Zero();
  }
  LatticeWeightTpl Quantize(float delta = kDelta) const {
    return {std::floor(graph_ / delta + T{0.5}) * delta,
            std::floor(acoustic_ / delta + T{0.5}) * delta};
  }
  ReverseWeight Reverse() const { return *this; }
  size_t Hash() const {
    return std::hash<T>()(graph_) * 31 + std::hash<T>()(acoustic_);
  }
  std::istream &Read(std::istream &is) {
    return ReadType(ReadType(is, &graph_), &acoustic_);
  }
  std::ostream &Write(std::ostream &os) const {
    return WriteType(WriteType(os, graph_), acoustic_);
  }

  friend bool operator==(const LatticeWeightTpl &a, const LatticeWeightTpl &b) {
    return a.graph_ == b.graph_ && a.acoustic_ == b.acoustic_;
  }
  friend bool operator!=(const LatticeWeightTpl &a, const LatticeWeightTpl &b) {
    return !(a == b);
  }
  friend std::ostream &operator<<(std::ostream &os, const LatticeWeightTpl &w) {
    return os << FloatWeightTpl<T>(w.graph_) << ','
              << FloatWeightTpl<T>(w.acoustic_);
  }

 private:
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

  T graph_ = 0;
  T acoustic_ = 0;
};

template <class T>
double ConvertToCost(const LatticeWeightTpl<T> &w) {
  return static_cast<double>(w.Value1()) + w.Value2();
}

// 1 if `a` is the better, -1 if `b` is, and 0 if they are equal.
template <class T>
int Compare(const LatticeWeightTpl<T> &a, const LatticeWeightTpl<T> &b) {
  const std::pair<T, T> x(a.Value1() + a.Value2(), a.Value1());
  const std::pair<T, T> y(b.Value1() + b.Value2(), b.Value1());
  return (x < y) - (y < x);
}

template <class T>
LatticeWeightTpl<T> Plus(const LatticeWeightTpl<T> &a,
                         const LatticeWeightTpl<T> &b) {
  return Compare(a, b) >= 0 ? a : b;
}

template <class T>
LatticeWeightTpl<T> Times(const LatticeWeightTpl<T> &a,
                          const LatticeWeightTpl<T> &b) {
  return {a.Value1() + b.Value1(), a.Value2() + b.Value2()};
}

template <class T>
LatticeWeightTpl<T> Divide(const LatticeWeightTpl<T> &a,
                           const LatticeWeightTpl<T> &b,
                           DivideType /*side*/ = DIVIDE_ANY) {
  if (b == LatticeWeightTpl<T>::Zero()) return LatticeWeightTpl<T>::NoWeight();
  return {a.Value1() - b.Value1(), a.Value2() - b.Value2()};
}

template <class T>
bool ApproxEqual(const LatticeWeightTpl<T> &a, const LatticeWeightTpl<T> &b,
                 float delta = kDelta) {
  return a == b || std::abs(ConvertToCost(a) - ConvertToCost(b)) <= delta;
}

// A lattice weight and a string of transition ids, which Times concatenates.
template <class Costs, class Id>
class CompactLatticeWeightTpl {
 public:
  using W = Costs;
  using ReverseWeight = CompactLatticeWeightTpl;

  CompactLatticeWeightTpl() = default;
  CompactLatticeWeightTpl(const W &costs, std::vector<Id> ids)
      : costs_(costs), ids_(std::move(ids)) {}

  const W &Weight() const { return costs_; }
  const std::vector<Id> &String() const { return ids_; }
  void SetWeight(const W &costs) { costs_ = costs; }
  void SetString(const std::vector<Id> &ids) { ids_ = ids; }

  static CompactLatticeWeightTpl Zero() { return {W::Zero(), {}}; }
  static CompactLatticeWeightTpl One() { return {W::One(), {}}; }
  static CompactLatticeWeightTpl NoWeight() { return {W::NoWeight(), {}}; }
  static const std::string &Type() {
    static const std::string type =
        "compact" + W::Type() + std::to_string(sizeof(Id));
    return type;
  }
  static constexpr uint64_t Properties() {
    return kLeftSemiring | kRightSemiring | kPath | kIdempotent;
  }

  bool Member() const {
    return costs_.Member() && (costs_ != W::Zero() || ids_.empty());
  }
  CompactLatticeWeightTpl Quantize(float delta = kDelta) const {
    return {costs_.Quantize(delta), ids_};
  }
  ReverseWeight Reverse() const {
    return {costs_, std::vector<Id>(ids_.rbegin(), ids_.rend())};
  }
  size_t Hash() const {
    size_t hash = costs_.Hash();
    for (const Id id : ids_) hash = hash * 31 + id;
    return hash;
  }
  std::istream &Read(std::istream &is) {
    int32_t size = 0;
    ReadType(costs_.Read(is), &size);
    if (size < 0) is.setstate(std::ios::failbit);
    ids_.clear();
    for (Id id = 0; size > 0 && ReadType(is, &id); --size) ids_.push_back(id);
    return is;
  }
  std::ostream &Write(std::ostream &os) const {
    WriteType(costs_.Write(os), static_cast<int32_t>(ids_.size()));
    for (const Id id : ids_) WriteType(os, id);
    return os;
  }

  friend bool operator==(const CompactLatticeWeightTpl &a,
                         const CompactLatticeWeightTpl &b) {
    return a.costs_ == b.costs_ && a.ids_ == b.ids_;
  }
  friend bool operator!=(const CompactLatticeWeightTpl &a,
                         const CompactLatticeWeightTpl &b) {
    return !(a == b);
  }
  friend std::ostream &operator<<(std::ostream &os,
                                  const CompactLatticeWeightTpl &w) {
    os << w.costs_ << ',';
    for (size_t i = 0; i < w.ids_.size(); ++i)
      os << (i > 0 ? "_" : "") << w.ids_[i];
    return os;
  }

 private:
  W costs_;
  std::vector<Id> ids_;
};

template <class W, class Id>
double ConvertToCost(const CompactLatticeWeightTpl<W, Id> &w) {
  return ConvertToCost(w.Weight());
}

// Equal costs are told apart by their strings, so that Plus is commutative.
template <class W, class Id>
int Compare(const CompactLatticeWeightTpl<W, Id> &a,
            const CompactLatticeWeightTpl<W, Id> &b) {
  if (const int order = Compare(a.Weight(), b.Weight())) return order;
  const std::vector<Id> &x = a.String();
  const std::vector<Id> &y = b.String();
  if (x.size() != y.size()) return x.size() < y.size() ? 1 : -1;
  return (y < x) - (x < y);
}

template <class W, class Id>
CompactLatticeWeightTpl<W, Id> Plus(const CompactLatticeWeightTpl<W, Id> &a,
                                    const CompactLatticeWeightTpl<W, Id> &b) {
  return Compare(a, b) >= 0 ? a : b;
}

template <class W, class Id>
CompactLatticeWeightTpl<W, Id> Times(const CompactLatticeWeightTpl<W, Id> &a,
                                     const CompactLatticeWeightTpl<W, Id> &b) {
  const W costs = Times(a.Weight(), b.Weight());
  if (costs == W::Zero()) return CompactLatticeWeightTpl<W, Id>::Zero();
  std::vector<Id> ids = a.String();
  ids.insert(ids.end(), b.String().begin(), b.String().end());
  return {costs, std::move(ids)};
}

// Removes the string of `b` from the given side of the string of `a`.
template <class W, class Id>
CompactLatticeWeightTpl<W, Id> Divide(const CompactLatticeWeightTpl<W, Id> &a,
                                      const CompactLatticeWeightTpl<W, Id> &b,
                                      DivideType side = DIVIDE_ANY) {
  using Result = CompactLatticeWeightTpl<W, Id>;
  const W costs = Divide(a.Weight(), b.Weight());
  if (costs == W::Zero()) return Result::Zero();
  const std::vector<Id> &whole = a.String();
  const std::vector<Id> &part = b.String();
  if (part.size() > whole.size()) return Result::NoWeight();
  if (side != DIVIDE_RIGHT &&
      std::equal(part.begin(), part.end(), whole.begin()))
    return {costs, std::vector<Id>(whole.begin() + part.size(), whole.end())};
  if (side == DIVIDE_RIGHT &&
      std::equal(part.rbegin(), part.rend(), whole.rbegin()))
    return {costs, std::vector<Id>(whole.begin(), whole.end() - part.size())};
  return Result::NoWeight();
}

template <class W, class Id>
bool ApproxEqual(const CompactLatticeWeightTpl<W, Id> &a,
                 const CompactLatticeWeightTpl<W, Id> &b,
                 float delta = kDelta) {
  return ApproxEqual(a.Weight(), b.Weight(), delta) && a.String() == b.String();
}

}  // namespace cortado
}  // namespace fst
