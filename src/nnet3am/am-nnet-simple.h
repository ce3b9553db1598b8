// Acoustic models: the .mdl file holds a transition model, then an
// AmNnetSimple.

#pragma once

#include <iosfwd>
#include <string>

#include "matrix/kaldi-vector.h"
#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {

class TransitionModel;

namespace nnet3 {

// A network from "input", and optionally "ivector", to one score for each pdf.
class AmNnetSimple {
 public:
  AmNnetSimple() = default;
  explicit AmNnetSimple(Nnet nnet) { SetNnet(std::move(nnet)); }

  const Nnet &GetNnet() const { return nnet_; }
  // Call SetContext() after changing the structure.
  Nnet &GetNnet() { return nnet_; }
  // Drops the priors, with a warning, if they no longer fit.
  void SetNnet(Nnet nnet);
  void SetContext();

  // Empty if the output needs no division by priors, as in chain models.
  const Vector<float> &Priors() const { return priors_; }
  void SetPriors(Vector<float> priors);
  // To each pdf's share of the counts, but about `floor` at least.
  void SetPriorsFromCounts(Vector<double> counts, double floor);

  int32 NumPdfs() const { return nnet_.OutputDim("output"); }
  int32 InputDim() const { return nnet_.InputDim("input"); }
  // -1 if there is no such input.
  int32 IvectorDim() const { return nnet_.InputDim("ivector"); }
  int32 LeftContext() const { return left_context_; }
  int32 RightContext() const { return right_context_; }
  // In the format that recipe scripts parse.
  std::string Info() const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  Nnet nnet_;
  Vector<float> priors_;
  int32 left_context_ = 0;
  int32 right_context_ = 0;
};

void ReadAcousticModel(const std::string &rxfilename,
                       TransitionModel *transitions, AmNnetSimple *am_nnet);
void WriteAcousticModel(const TransitionModel &transitions,
                        const AmNnetSimple &am_nnet,
                        const std::string &wxfilename, bool binary);
// Throws, naming `model_name`, unless there is one output for each pdf.
void CheckNumPdfs(const TransitionModel &transitions,
                  const AmNnetSimple &am_nnet, const std::string &model_name);

// The network of a .raw or a .mdl file.
Nnet ReadNnet(const std::string &rxfilename);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
