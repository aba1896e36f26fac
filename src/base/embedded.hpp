// Data files compiled into the binary (cmake/Embed.cmake), so that an installed sandcast needs nothing beside it.
// Each list is defined by the library of that name and sorted by file name.
#pragma once

#include <string_view>
#include <vector>

namespace sandcast::embedded {

struct File {
  std::string_view name;
  std::string_view text;
};

const std::vector<File>& companion_files();  // src/companion/scripts/
const std::vector<File>& infer_files();      // knowledge/
const std::vector<File>& model_files();      // rules/
const std::vector<File>& report_files();     // src/report/page/

}  // namespace sandcast::embedded
