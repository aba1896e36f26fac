// One program being run. Applies its knowledge entry, and is what a handler works with.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "infer/arguments.hpp"
#include "infer/inquiry.hpp"

namespace sandcast::infer {

// A target before it becomes a need, with who chose it.
struct Value {
  std::string text;  // may hold unresolved_mark
  Source source = Source::tool_default;
  bool named = false;
};

// The one that deserves less trust.
Source weaker(Source a, Source b);

// A need of this role, still without target.
Need need_for(Role role, std::string because = "");

class Run {
 public:
  Run(Inquiry& of, Words words, Setting inherited) : inquiry(of), argv(words), setting(std::move(inherited)) {}

  // Finds out what argv[0] is, and adds all that running it needs.
  void follow();
  void follow_entry(const Entry& entry, std::string_view name);
  void add_redirects(const Invocation& invocation);

  const Site& site() const { return inquiry.site(); }
  const Disk& disk() const { return inquiry.disk(); }
  const std::string& cwd() const { return setting.cwd.text; }
  bool has_checkout() const { return inquiry.has_checkout(cwd()); }
  const std::optional<Repository>& repository() const;

  // A word of this command.
  Value word(std::string text) const {
    return {std::move(text), setting.source, setting.source == Source::command_text};
  }
  // Nothing when it is unset or empty.
  std::optional<Value> variable(std::string_view name) const;
  // Absolute and normalised. Nothing when the start of the path, or the working folder, is unresolved.
  std::optional<std::string> locate(std::string_view path) const;
  // The nearest folder at or above the working folder that holds `name`, within the repository.
  std::optional<std::string> nearest(std::string_view name) const;
  void change_folder(std::string_view path);

  // `need` gives kind, hardness and marks; `target` is a path, URL, address or port to suit.
  void add(Need need, const Value& target);
  // The path itself, not what it may link to.
  void add_unfollowed(Need need, const Value& target);
  void add(Role role, const Word& target);
  // The needs of a shared set. False when there is no such set.
  bool use(std::string_view set, bool soft = false);
  // The same for code that tests run. They mostly mock what cannot be told, so that is passed over.
  void use_for_tests(std::string_view set, bool may_be_skipped);
  void add_unknown(Unknown::Kind kind, std::string_view what) { inquiry.add_unknown(kind, what); }
  // Marks what fed this command as run, too.
  void add_unseen_code(std::string_view what);
  void add_project_code();
  void add_credential_use(Credential use, bool is_served = false);  // by the companion

  // What a command that this one starts inherits.
  Setting child_setting(Source source) const;

  Inquiry& inquiry;
  Words argv;
  Setting setting;
  std::string program;     // the name it was found by
  std::string entry_name;  // with its subcommands
  Arguments arguments;
  bool inert = false;
  bool offline = false;
  bool dry_run = false;
  bool brokered = false;          // from here on, its hosts and logins are the broker's to meet
  bool proxies_loopback = false;  // its client sends requests for loopback to the proxy too
  std::shared_ptr<const CodeInView> code;
  bool code_is_harmless = false;  // all the project code that it runs has been read, and writes nothing

 private:
  void add_line(const NeedLine& line, bool soft);
  void add_path(Need need, const Value& target, bool follow_last_link);
  void add_device(Need need, const std::string& path, const Value& target);
  void add_address(Need need, const Value& target);
  void add_port(Need need, const Value& target);
  void add_unresolved(const Need& need, std::string_view what);
  void record(Need need);
  void apply_roles();
  void note_output(std::string_view path, bool by_option);

  std::string shown_words_;
  mutable std::optional<std::optional<Repository>> repository_;
  bool uses_credentials_ = false;
  bool in_doubt_ = false;  // within a set that may not be needed
  bool for_tests_ = false;
  int open_sets_ = 0;
};

}  // namespace sandcast::infer
