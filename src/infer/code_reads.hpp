// Code often reads files whose paths cannot be followed through its loops and objects. A sandbox denies only reads of
// secrets, so what matters is whether the code is given, names or walks over one.
#pragma once

#include <string>

#include "infer/run.hpp"

namespace sandcast::infer {

class UnfollowedReads {
 public:
  void note_read() { has_read_ = true; }
  // Any text that the code comes by.
  void note_text(const std::string& text);
  void note_folder_walked(const std::string& folder);

  // If there was such a read, adds a need for each thing that it may be of. `operands` are the script's.
  void add_needs(Run& run, Words operands) const;

 private:
  bool has_read_ = false;
  Strings paths_;
  Strings folders_;
};

}  // namespace sandcast::infer
