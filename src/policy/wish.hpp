// The step from needs to rules: which grant would meet each need. Whether it is made is decided in synthesis.hpp.
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "model/need.hpp"
#include "model/policy.hpp"

namespace sandcast::policy {

struct Wish {
  enum class When : std::uint8_t { always, with_broker, without_broker };

  Rule rule;
  Source source = Source::command_text;
  bool hard = true;
  bool upload = false;
  bool to_shell = false;
  std::string entry;  // the knowledge entry behind it
  When when = When::always;
  bool is_known = true;  // of an exclusion: knowledge describes that subcommand

  bool counts(bool with_broker) const { return when != (with_broker ? When::without_broker : When::with_broker); }
  bool operator==(const Wish&) const = default;
};

// Holds each distinct list once, since most commands wish for the same few. For one thread at a time.
class WishLists {
 public:
  // It lives as long as this object.
  const std::vector<Wish>& keep(std::vector<Wish> wishes) { return *lists_.insert(std::move(wishes)).first; }

 private:
  struct Hash {
    std::size_t operator()(const std::vector<Wish>& wishes) const;
  };
  std::unordered_set<std::vector<Wish>, Hash> lists_;
};

// The narrowest grant for one need. Nothing when the workspace covers it already, or no grant could.
std::optional<Wish> wish_for(const Need& need, const Site& site);

Wish wish_for(Service service);

// Those for all of a command's needs, and exclusions for its credential tools and the filters beside them.
std::vector<Wish> wishes_of(const Inference& inference, const Site& site);

}  // namespace sandcast::policy
