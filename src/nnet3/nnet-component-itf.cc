#include "nnet3/nnet-component-itf.h"

#include <sstream>

#include "nnet3/component-types.h"
#include "nnet3/field-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Null if none has that name.
template <typename... T>
std::unique_ptr<Component> NewNamed(const std::string &name,
                                    TypeList<T...> /*types*/) {
  std::unique_ptr<Component> component;
  ((name == T::kType ? void(component = std::make_unique<T>()) : void()), ...);
  return component;
}

}  // namespace

std::unique_ptr<Component> Component::NewOfType(const std::string &type) {
  if (auto component = NewNamed(type, ComponentTypes())) return component;
  KALDI_ERR << "The component type " << type.substr(0, 60)
            << " is not supported; docs/supported.md lists those that are.";
}

std::unique_ptr<Component> Component::ReadNew(std::istream &is, bool binary) {
  const std::string opening = ReadToken(is, binary);
  if (opening.size() < 3 || opening.front() != '<' || opening.back() != '>')
    KALDI_ERR << "Expected a component type but found " << opening.substr(0, 40)
              << "; the file is damaged.";
  std::unique_ptr<Component> component =
      NewOfType(opening.substr(1, opening.size() - 2));
  FieldIo io(is, binary);
  component->Fields(io);
  // Some early files close a component with its opening tag.
  if (!io.Former(opening.c_str()))
    io.Required(("</" + opening.substr(1)).c_str());
  component->Check();
  return component;
}

void Component::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<" + Type() + ">");
  FieldIo io(os, binary);
  // Fields() changes nothing when it writes.
  const_cast<Component *>(this)->Fields(io);
  WriteToken(os, binary, "</" + Type() + ">");
}

std::string Component::Info() const {
  std::ostringstream os;
  os << Type() << std::boolalpha;
  Describe(os);
  return os.str();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
