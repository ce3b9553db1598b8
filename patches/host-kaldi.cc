#include "patches/host-kaldi.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <functional>
#include <map>
#include <optional>

#include "base/span.h"
#include "device/gpu-runtime.h"

namespace kaldi {
inline namespace cortado {

namespace patch {

namespace {

// The first loaded object with `part` in its path. That of "" is the program.
std::optional<dl_phdr_info> FindObject(const std::string &part) {
  struct Search {
    const char *part;
    std::optional<dl_phdr_info> found;
  } search{part.c_str(), {}};
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *data) {
        auto &wanted = *static_cast<Search *>(data);
        if (std::strstr(object->dlpi_name, wanted.part)) wanted.found = *object;
        return wanted.found ? 1 : 0;
      },
      &search);
  return search.found;
}

Span<const ElfW(Phdr)> SegmentsOf(const dl_phdr_info &object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

bool HasText(const dl_phdr_info &object, const char *text) {
  for (const ElfW(Phdr) & segment : SegmentsOf(object))
    if (segment.p_type == PT_LOAD &&
        (segment.p_flags & (PF_R | PF_W)) == PF_R &&
        memmem(
            reinterpret_cast<const void *>(object.dlpi_addr + segment.p_vaddr),
            segment.p_filesz, text, std::strlen(text)))
      return true;
  return false;
}

// Whether it finds the function through the dynamic linker, even if it defines
// it.
bool LooksUp(const dl_phdr_info &object, const char *name) {
  std::map<ElfW(Sxword), ElfW(Addr)> tags;
  for (const ElfW(Phdr) & segment : SegmentsOf(object))
    if (segment.p_type == PT_DYNAMIC)
      for (const auto *tag = reinterpret_cast<const ElfW(Dyn) *>(
               object.dlpi_addr + segment.p_vaddr);
           tag->d_tag != DT_NULL; ++tag)
        tags[tag->d_tag] = tag->d_un.d_ptr;
  // Some loaders leave these relative to the object.
  const auto address_of = [&](ElfW(Sxword) tag) {
    return tags[tag] + (tags[tag] < object.dlpi_addr ? object.dlpi_addr : 0);
  };
  const auto *symbols =
      reinterpret_cast<const ElfW(Sym) *>(address_of(DT_SYMTAB));
  const auto *names = reinterpret_cast<const char *>(address_of(DT_STRTAB));
  for (const auto &[table, size] :
       {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)})
    for (const ElfW(Rela) & relocation : Span<const ElfW(Rela)>(
             reinterpret_cast<const ElfW(Rela) *>(address_of(table)),
             tags[size] / sizeof(ElfW(Rela))))
      if (std::strcmp(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name,
                      name) == 0)
        return true;
  return false;
}

}  // namespace

void *StockSymbol(const std::string &library, const char *name) {
  const std::optional<dl_phdr_info> object =
      FindObject("libkaldi-" + library + ".");
  void *handle =
      object ? dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return handle ? dlsym(handle, name) : nullptr;
}

std::string Obstacle() {
  const std::optional<dl_phdr_info> library =
      FindObject("libkaldi-cudamatrix.");
  if (!library) {
    // Kaldi's messages name their source files.
    const dl_phdr_info program = FindObject("").value_or(dl_phdr_info{});
    return HasText(program, "cu-matrix.cc") && !HasText(program, "-cortado")
               ? "its Kaldi is linked statically. Configure Kaldi with --shared"
               : "";
  }
  if (!StockSymbol("cudamatrix", KALDI_STOCK_MALLOC))
    return "its Kaldi was built without CUDA, or has another allocator";
  for (const char *name :
       {KALDI_STOCK_MALLOC, KALDI_STOCK_MALLOC_PITCH, KALDI_STOCK_FREE})
    if (!LooksUp(*library, name))
      return "its Kaldi calls the allocator directly. Build Kaldi without "
             "-Bsymbolic or -fno-semantic-interposition";
  return CudaRuntime() ? ""
                       : "the patch was built without CUDA. Configure Cortado "
                         "with --use-cuda";
}

}  // namespace patch

}  // namespace cortado
}  // namespace kaldi
