// A project's shared files at one version, on a made-up machine with an empty home. Whatever is read through this
// is the same for everyone who has that version, which is what lets `check` give one answer everywhere.
#pragma once

#include <map>
#include <string>

#include "base/disk.hpp"
#include "model/site.hpp"

namespace sandcast::audit {

// The made-up machine's user and project.
Site neutral_site(Platform platform);

struct Version {
  enum class Kind : std::uint8_t { working, staged, commit };
  Kind kind = Kind::working;  // the working tree leaves out what git ignores, and personal settings
  std::string ref;            // of a commit
};

// The files lie below neutral_site().project() of both platforms. Git is used only to list and read, with its hooks,
// filters, monitors and network all out of play.
class ProjectFiles : public MemoryDisk {
 public:
  // An InputError if git cannot show that version.
  ProjectFiles(const Site& real, const Environment& environment, const Version& version);

  std::optional<std::string> read_up_to(const std::string& path, std::size_t limit) const override;

 private:
  struct Source {
    std::string name;    // from the project's root
    std::string object;  // git's id of its content; empty for the working tree
  };

  std::string git(const Strings& words, std::string_view place, std::string_view remedy) const;
  void add(const Source& source, bool is_link);
  void add_working(const std::string& name);
  void add_folder(const std::string& name);
  void add_listed(std::string_view listing, std::size_t object_field);

  std::string root_;
  Environment environment_;
  std::map<std::string, Source> sources_;
};

}  // namespace sandcast::audit
