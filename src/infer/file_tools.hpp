// What the file tools' handlers share with others.
#pragma once

#include "infer/run.hpp"

namespace sandcast::infer {

// The write of copying `source` to `destination`: a folder gets a file of the source's name.
void add_copy_target(Run& run, const Word& source, const Word& destination, bool into_folder, bool recursive);

// The reads of tar or rsync taking up `source`.
void add_archived(Run& run, const Word& source);

}  // namespace sandcast::infer
