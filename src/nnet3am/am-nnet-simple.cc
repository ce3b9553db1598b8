#include "nnet3am/am-nnet-simple.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "hmm/transition-model.h"
#include "nnet3/field-io.h"
#include "nnet3/nnet-graph.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void AmNnetSimple::SetNnet(Nnet nnet) {
  nnet_ = std::move(nnet);
  SetContext();
}

void AmNnetSimple::SetContext() {
  if (!IsSimpleNnet(nnet_))
    KALDI_ERR << "An acoustic model needs an output node 'output', an input "
                 "node 'input' and no other input but 'ivector'; rename the "
                 "nodes, or keep the network raw.";
  const NnetContext context = ComputeNnetContext(nnet_);
  left_context_ = context.left;
  right_context_ = context.right;
  if (priors_.Dim() != 0 && priors_.Dim() != NumPdfs()) {
    KALDI_WARN << "Dropping the " << priors_.Dim()
               << " priors, because the network has " << NumPdfs()
               << " outputs.";
    priors_.Resize(0);
  }
}

void AmNnetSimple::SetPriors(Vector<float> priors) {
  if (priors.Dim() != 0 && priors.Dim() != NumPdfs())
    KALDI_ERR << "There are " << priors.Dim() << " priors for " << NumPdfs()
              << " outputs; estimate them with this network.";
  priors_ = std::move(priors);
}

void AmNnetSimple::SetPriorsFromCounts(Vector<double> counts, double floor) {
  if (!(floor >= 0 && floor < 1))
    KALDI_ERR << "--prior-floor must be from 0 to below 1.";
  const Span<double> values = counts.View();
  const double total = counts.Sum();
  if (!std::isfinite(total) || total <= 0 ||
      *std::min_element(values.begin(), values.end()) < 0)
    KALDI_ERR << "The counts for the priors are negative, not finite or all "
                 "zero; gather them again.";
  for (double &value : values) value = std::max(value / total, floor);
  counts.Scale(1 / counts.Sum());
  SetPriors(Vector<float>(counts.View()));
}

std::string AmNnetSimple::Info() const {
  std::ostringstream os;
  os << "input-dim: " << InputDim() << "\nivector-dim: " << IvectorDim()
     << "\nnum-pdfs: " << NumPdfs() << "\nprior-dimension: " << priors_.Dim()
     << '\n';
  if (priors_.Dim() != 0) {
    const Span<const float> priors = priors_;
    const auto [least, most] =
        std::minmax_element(priors.begin(), priors.end());
    os << "prior-sum: " << priors_.Sum() << "\nprior-min: " << *least
       << "\nprior-max: " << *most << '\n';
  }
  os << "# Nnet info follows.\n" << nnet_.Info();
  return os.str();
}

void AmNnetSimple::Read(std::istream &is, bool binary) {
  nnet_.Read(is, binary);
  FieldIo io(is, binary);
  io.Required("<LeftContext>", &left_context_);
  io.Required("<RightContext>", &right_context_);
  io.Required("<Priors>", &priors_);
  SetContext();  // the stored context may predate an edit
}

void AmNnetSimple::Write(std::ostream &os, bool binary) const {
  nnet_.Write(os, binary);
  WriteToken(os, binary, "<LeftContext>");
  WriteBasicType(os, binary, left_context_);
  WriteToken(os, binary, "<RightContext>");
  WriteBasicType(os, binary, right_context_);
  WriteToken(os, binary, "<Priors>");
  priors_.Write(os, binary);
}

void ReadAcousticModel(const std::string &rxfilename,
                       TransitionModel *transitions, AmNnetSimple *am_nnet) {
  ReadFrom(rxfilename, [&](std::istream &is) {
    const bool binary = ReadBinaryMarker(is);
    if (PeekToken(is, binary) == 'N')  // <Nnet3>
      KALDI_ERR << "This is a raw network; add a transition model with "
                   "nnet3-am-init.";
    transitions->Read(is, binary);
    am_nnet->Read(is, binary);
  });
}

void WriteAcousticModel(const TransitionModel &transitions,
                        const AmNnetSimple &am_nnet,
                        const std::string &wxfilename, bool binary) {
  WriteTo(wxfilename, [&](std::ostream &os) {
    InitKaldiOutputStream(os, binary);
    transitions.Write(os, binary);
    am_nnet.Write(os, binary);
  });
}

void CheckNumPdfs(const TransitionModel &transitions,
                  const AmNnetSimple &am_nnet, const std::string &model_name) {
  if (am_nnet.NumPdfs() != transitions.NumPdfs())
    KALDI_ERR << "The network of " << model_name << " has " << am_nnet.NumPdfs()
              << " outputs but its transition model has "
              << transitions.NumPdfs()
              << " pdfs; build both from the same tree.";
}

Nnet ReadNnet(const std::string &rxfilename) {
  Nnet nnet;
  ReadFrom(rxfilename, [&](std::istream &is) {
    const bool binary = ReadBinaryMarker(is);
    // A .mdl starts with <TransitionModel>.
    if (PeekToken(is, binary) != 'T') return nnet.Read(is, binary);
    TransitionModel().Read(is, binary);
    AmNnetSimple am_nnet;
    am_nnet.Read(is, binary);
    nnet = std::move(am_nnet.GetNnet());
  });
  return nnet;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
