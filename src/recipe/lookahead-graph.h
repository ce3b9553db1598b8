// Writes the two parts of a lookahead graph.

#pragma once

#include <map>
#include <string>

#include "fstext/lookahead-fst.h"

namespace kaldi {
inline namespace cortado {

// A lookahead HCL renumbers the words, and its grammar must follow it.
class LookaheadGraphWriter {
 public:
  using Labels = std::map<int32, int32>;
  using Words = std::map<int32, std::string>;

  // Writes HCLr.fst.
  LookaheadGraphWriter(const FlatFst &hcl, Words words,
                       const std::string &hcl_wxfilename);

  // Call one of these. An FST gets the new numbers on its input only. An ARPA
  // model gets them on both sides, so the table of words changes too.
  void WriteGrammar(FlatFst grammar, const std::string &wxfilename) const;
  void WriteArpaGrammar(const std::string &arpa_rxfilename,
                        const std::string &omitted_word,
                        const std::string &wxfilename);

  // The table for the grammar's output.
  void WriteWords(std::ostream &os) const;
  // Each word's old and new number.
  void WriteRelabeling(std::ostream &os) const;

 private:
  Words words_;
  Labels labels_;
};

// All states that a search could reach, as a static graph.
FlatFst ComposeWhole(const LookaheadFst &parts);

}  // namespace cortado
}  // namespace kaldi
