// A library that is loaded when it is first needed, so that `run`, `inspect` and hooks do not pay for it.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "base/error.hpp"

namespace sandcast::net {

class SharedLibrary {
 public:
  // The first of `names` that the system has. It stays loaded.
  SharedLibrary(std::initializer_list<const char*> names, const std::string& package) : name_(*names.begin()) {
    for (const char* name : names) {
      if (handle_ == nullptr) handle_ = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
    if (handle_ == nullptr) throw InputError(name_, "cannot be loaded", "Install " + package + ".");
  }

  template <class Function>
  Function* find(const char* symbol) const {
    void* found = ::dlsym(handle_, symbol);
    if (found == nullptr) throw InputError(name_, std::string("lacks ") + symbol, "Install a newer release of it.");
    return reinterpret_cast<Function*>(found);
  }

 private:
  std::string name_;
  void* handle_ = nullptr;
};

// A member, named as the function is, of a struct that has a SharedLibrary called `library`.
#define SANDCAST_LOADED(name) decltype(&::name) name = library.find<decltype(::name)>(#name)  // NOLINT

}  // namespace sandcast::net
