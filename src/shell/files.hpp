// The disk as a command finds it part-way through: what was there, less whatever its earlier parts may have changed.
// Paths are absolute and normalised.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "shell/limits.hpp"
#include "shell/shell.hpp"

namespace sandcast::shell {

// Dot-env files, keys and anything else whose name suggests that it holds credentials.
bool is_credential_like(std::string_view path);

class Files {
 public:
  Files(const Scope& scope, Budget& budget) : scope_(scope), budget_(budget) {}

  void note_run(const Invocation& invocation);
  // `content` is the whole of the file now, if that is known.
  void note_write(const Word& path, std::optional<std::string> content);
  // Goes up whenever less is known than before.
  std::size_t changes() const { return changed_.size() + (anything_changed_ ? 1 : 0); }

  // Nothing when it cannot be told.
  std::optional<FileKind> kind(const std::string& path) const;
  // As kind(), but an installed program is taken to outlive whatever else the command runs.
  std::optional<bool> has_program(const std::string& path) const;
  // What this command itself put in the file.
  std::optional<std::string> written(const std::string& path) const;
  // The content of a small file of the project or a temp folder, unless it might be a secret.
  std::optional<std::string> value(const std::string& path) const;
  // Text for `source`. Today's file is the best evidence even for a command from the past.
  std::optional<std::string> script(const std::string& path) const;
  // Sorted matches, spelled as the pattern is. None also when there are too many, or the disk is another machine's.
  Strings expand(std::string_view pattern, const Word& cwd, bool hidden_too);

 private:
  bool was_changed(const std::string& path) const;
  std::string resolved(const std::string& path) const;

  const Scope& scope_;
  Budget& budget_;
  std::set<std::string> changed_;
  bool anything_changed_ = false;
  std::map<std::string, std::string> written_;
  std::size_t entries_seen_ = 0;
};

}  // namespace sandcast::shell
