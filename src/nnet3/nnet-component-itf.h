// A component is the data of one layer: its sizes, settings, parameters and
// statistics, in host memory. Running it is the planner's job.

#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

class Rng;

namespace nnet3 {

class ConfigLine;
class FieldIo;

// The offsets in time from `first` to `last`, `step` apart, that are read for
// an output. Outputs exist only at multiples of `period`.
struct TimeWindow {
  int32 first, last, step, period;
};

class Component {
 public:
  virtual ~Component() = default;

  // Both throw, naming the type, if it is not supported.
  static std::unique_ptr<Component> NewOfType(const std::string &type);
  static std::unique_ptr<Component> ReadNew(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

  // The name in files and configs, such as "TdnnComponent".
  virtual std::string Type() const = 0;
  virtual std::unique_ptr<Component> Copy() const = 0;
  virtual int32 InputDim() const = 0;
  virtual int32 OutputDim() const = 0;
  // The output at time t exists only if the input does at t plus each of these.
  virtual std::vector<int32> RequiredTimeOffsets() const { return {0}; }
  // All that it reads, in the order of its weights; a missing one is zero.
  virtual std::vector<int32> AllTimeOffsets() const {
    return RequiredTimeOffsets();
  }

  // For a component that pools: its output needs the input at any one of these.
  virtual std::optional<TimeWindow> PooledTimes() const { return std::nullopt; }

  // Takes its keys from `config`; `rng` draws the initial parameters.
  virtual void InitFromConfig(ConfigLine *config, Rng *rng) = 0;
  // Throws if the fields contradict each other.
  virtual void Check() const = 0;
  // One line, in the format that recipe scripts parse.
  std::string Info() const;

  // These act on trainable parameters and on statistics, as averaging models
  // needs. `other` must have the same type and sizes.
  virtual void Scale(float /*scale*/) {}
  virtual void Add(float /*alpha*/, const Component & /*other*/) {}
  virtual void ZeroStats() {}

  // Null unless this is a T.
  template <typename T>
  const T *As() const {
    return dynamic_cast<const T *>(this);
  }
  template <typename T>
  T *As() {
    return dynamic_cast<T *>(this);
  }

 protected:
  // Lists the stored fields in file order, for reading and for writing.
  virtual void Fields(FieldIo &io) = 0;
  // Prints what follows the type in Info().
  virtual void Describe(std::ostream &os) const = 0;
};

// Gives `Self`, which declares kType, its Type() and Copy().
template <typename Self, typename Base = Component>
class ConcreteComponent : public Base {
 public:
  std::string Type() const final { return Self::kType; }
  std::unique_ptr<Component> Copy() const final {
    return std::make_unique<Self>(static_cast<const Self &>(*this));
  }
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
