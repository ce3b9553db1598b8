#include "recognizer/folder-layout.h"

#include <filesystem>
#include <set>

#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

namespace fs = std::filesystem;

// A broken link counts, so that its reader names it.
std::string IfPresent(const std::string &path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error)) ? path : "";
}

std::string PlainPath(const std::string &folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error))
    KALDI_ERR << "Cannot use '" << folder
              << "' as a folder: " << (error ? error.message() : "it is a file")
              << ". Give the folder that a model was exported or unpacked to.";
  return folder[0] == '/' || StartsWith(folder, "./") ? folder : "./" + folder;
}

std::set<std::string> Subfolders(const std::string &folder) {
  std::set<std::string> paths;
  std::error_code error;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, error))
    if (entry.is_directory(error)) paths.insert(entry.path());
  return paths;
}

bool HasGraph(const std::string &folder) {
  return !IfPresent(folder + "/HCLG.fst").empty() ||
         !IfPresent(folder + "/HCLr.fst").empty();
}

std::string FolderOfGraph(const std::string &model) {
  for (const std::string &folder : {model, model + "/graph"})
    if (HasGraph(folder)) return folder;
  std::vector<std::string> found;
  for (const std::string &folder : Subfolders(model))
    if (HasGraph(folder)) found.push_back(folder);
  if (found.empty())
    KALDI_ERR << model << " has no HCLG.fst or HCLr.fst, at its top or in a "
              << "folder such as graph/; name the graph's folder with --graph.";
  if (found.size() > 1)
    KALDI_ERR << model << " has several graphs, such as " << found[0] << " and "
              << found[1] << "; choose one with --graph.";
  return found[0];
}

}  // namespace

FolderLayout::FolderLayout(const std::string &folder)
    : path(PlainPath(folder)) {
  if (settings = Find("conf/online.conf");
      !settings.empty() && Find("am/final.mdl").empty()) {
    acoustic_model = Require("final.mdl");
  } else if (acoustic_model = Find("am/final.mdl"); !acoustic_model.empty()) {
    kind = kVosk;
    settings = Require("conf/model.conf");
  } else if (acoustic_model = Find("final.mdl");
             !acoustic_model.empty() &&
             !(Find("mfcc.conf") + Find("fbank.conf")).empty()) {
    kind = kVoskFlat;
  } else {
    std::string remedy =
        "Give the folder that a recipe exported, or a Vosk model's.";
    for (const std::string &inner : Subfolders(path))
      if (!(IfPresent(inner + "/am/final.mdl") +
            IfPresent(inner + "/conf/online.conf"))
               .empty())
        remedy = "Perhaps you meant " + inner + ".";
    KALDI_ERR << folder << " is not a model folder: it has no conf/online.conf "
              << "with final.mdl, no am/final.mdl with conf/model.conf, and no "
                 "final.mdl with mfcc.conf. "
              << remedy;
  }
}

std::string FolderLayout::Find(const std::string &name) const {
  return IfPresent(path + '/' + name);
}

std::string FolderLayout::Require(const std::string &name) const {
  std::string found = Find(name);
  if (found.empty())
    KALDI_ERR << path << " has no " << name
              << "; export or unpack the whole model again.";
  return found;
}

GraphFiles::GraphFiles(const FolderLayout &layout,
                       const std::string &graph_folder)
    : new_lm(layout.Find("rescore/G.carpa")) {
  const std::string folder = graph_folder.empty() ? FolderOfGraph(layout.path)
                                                  : PlainPath(graph_folder);
  hclg = IfPresent(folder + "/HCLG.fst");
  if (hclg.empty()) {
    for (const auto &[file, name] :
         {std::pair(&hcl, "HCLr.fst"), std::pair(&grammar, "Gr.fst"),
          std::pair(&disambig, "disambig_tid.int")})
      if ((*file = IfPresent(folder + '/' + name)).empty())
        KALDI_ERR << folder << " has no HCLG.fst, and a lookahead graph needs "
                  << name << "; make a graph with utils/mkgraph.sh.";
  }
  const auto first_of = [&](std::initializer_list<const char *> names) {
    for (const std::string &place :
         {folder, layout.path, layout.path + "/graph"})
      for (const char *name : names)
        if (std::string path = IfPresent(place + '/' + name); !path.empty())
          return path;
    return std::string();
  };
  // Another graph's words would be the wrong ones.
  words = graph_folder.empty() ? first_of({"words.txt"})
                               : IfPresent(folder + "/words.txt");
  word_boundaries = first_of({"word_boundary.int", "phones/word_boundary.int"});
  if (!graph_folder.empty()) new_lm.clear();
  if (!new_lm.empty()) old_lm = layout.Require("rescore/G.fst");
}

}  // namespace cortado
}  // namespace kaldi
