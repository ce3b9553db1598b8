#include "nnet3plan/component-kind.h"

#include <typeindex>
#include <unordered_map>

#include "nnet3/component-types.h"
#include "nnet3plan/activation-lowering.h"
#include "nnet3plan/attention-lowering.h"
#include "nnet3plan/clipping-lowering.h"
#include "nnet3plan/elementwise-lowering.h"
#include "nnet3plan/gru-lowering.h"
#include "nnet3plan/linear-lowering.h"
#include "nnet3plan/recurrent-lowering.h"
#include "nnet3plan/row-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

template <typename T>
ComponentKind Row() {
  return {
      [](const Component &c, const NodeLowering &node) {
        return Lower(static_cast<const T &>(c), node);
      },
      [](const Component &c) {
        return FixedWeightsOf(static_cast<const T &>(c));
      },
      [](const Component &c) { return ColumnMapOf(static_cast<const T &>(c)); },
      [](const Component &c) { return StatsOf(static_cast<const T &>(c)); },
      [](MatrixView<const double> stats, Component *c) {
        SetStats(stats, static_cast<T *>(c));
      },
      [](const Component &c) {
        return SpansFrames(static_cast<const T &>(c));
      }};
}

template <typename... T>
std::unordered_map<std::type_index, ComponentKind> Rows(
    TypeList<T...> /*types*/) {
  return {{typeid(T), Row<T>()}...};
}

}  // namespace

const ComponentKind &KindOf(const Component &component) {
  static const auto table = Rows(ComponentTypes());
  return table.at(typeid(component));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
