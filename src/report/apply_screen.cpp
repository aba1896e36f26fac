#include "report/apply_screen.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "policy/dotenv.hpp"
#include "policy/review.hpp"
#include "replay/judge.hpp"
#include "report/apply_questions.hpp"
#include "report/file_diff.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::report {
namespace {

// Entries that may be dropped from the end to make the screen fit.
struct Section {
  std::string title;
  Strings entries;  // each ends its line
  std::size_t shown = entries.size();
  std::size_t least = shown;
  std::string_view rest_is_in = "--diff";

  std::string text(const Style& style) const {
    if (entries.empty()) return "";
    const std::string rest =
        shown < entries.size() ? style.dim(fmt::format(" ({} of {}; see {})", shown, entries.size(), rest_is_in)) : "";
    return title + rest + "\n" +
           text::join({entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(shown)}, "");
  }
};

class OneScreen {
 public:
  OneScreen(const ApplySummary& summary, const analysis::ProjectAnalysis& analysed, const Style& style)
      : summary_(summary),
        plan_(summary.plan),
        inputs_(summary.settled.inputs),
        analysed_(analysed),
        site_(analysed.site()),
        style_(style) {
    for (const auto& planned : plan_.targets) {
      for (const auto& change : planned.access) merge(change);
    }
  }

  std::string draw() {
    std::vector<Section> sections{possible(), guarded(), breaks(), gaps(), files(), consents(), left_out()};
    for (;;) {
      std::string out = heading();
      for (const auto& section : sections) out += section.text(style_);
      out += ApplyText(site_, style_).warnings(plan_);
      const auto spare = [](const Section& section) { return section.shown - std::min(section.least, section.shown); };
      const auto longest = std::max_element(sections.begin(), sections.end(),
                                            [&](const Section& a, const Section& b) { return spare(a) < spare(b); });
      if (static_cast<std::size_t>(std::count(out.begin(), out.end(), '\n')) <= screen_lines || spare(*longest) == 0)
        return out;
      --longest->shown;
    }
  }

 private:
  std::string bullet(std::string_view words) const { return as_bullet(words, style_); }
  std::string short_bullet(std::string_view words) const { return "  - " + one_line(words, style_.width - 4) + "\n"; }

  void merge(const apply::AccessChange& change) {
    auto same = std::find_if(changes_.begin(), changes_.end(), [&](const apply::AccessChange& other) {
      return other.facet.code == change.facet.code && other.added == change.added;
    });
    if (same == changes_.end()) same = changes_.insert(same, {change.facet, change.added, {}});
    for (const auto& value : change.values) text::add_once(same->values, value);
  }

  std::string heading() const {
    Strings titles;
    for (const auto& planned : plan_.targets) titles.emplace_back(planned.target->title());
    const std::string basis =
        summary_.has_history
            ? fmt::format(", learned from {}.", text::counted(analysed_.ran().size(), "command"))
            : ". There is no history yet, and so no holdout to test it on. " + expected_commands(analysed_);
    return as_paragraph(
        style_.bold(
            fmt::format("A sandbox for {} under {}",
                        analysed_.options().all_projects ? "all projects" : one_line(targets::project_name(site_), 60),
                        titles.empty() ? "sandcast run" : text::join(titles, " and "))) +
            basis,
        style_);
  }

  // With those of the new grants that no config shows, since `sandcast run` or a later apply goes by them too.
  Section possible() const {
    Strings entries;
    Strings shown{site_.absolute(git_data)};
    const bool writes_git = std::any_of(changes_.begin(), changes_.end(), [&](const apply::AccessChange& change) {
      return change.facet.code == "write" && change.added && text::is_one_of(shown[0], change.values);
    });
    for (apply::AccessChange change : changes_) {
      if (!change.widens()) continue;
      shown.insert(shown.end(), change.values.begin(), change.values.end());
      if (change.facet.code == "read_only" && writes_git && std::erase(change.values, shown[0]) > 0 &&
          change.values.empty())
        continue;
      entries.push_back(bullet(access_phrase(change, site_)));
    }
    Strings others;
    for (const auto& rule : plan_.portable.rules()) {
      const bool is_new =
          !rule.is_guard() && !analysed_.in_force().portable.has(rule) && rule.kind() != RuleKind::dotenv;
      if (is_new && !text::is_one_of(rule.absolute_target(site_), shown))
        others.push_back(one_line(rule.portable_id(), npos));
    }
    if (!others.empty())
      entries.push_back(bullet((plan_.targets.empty() ? "" : "in the policy too: ") + text::join(others, ", ")));
    for (const auto& [id, keys] : plan_.opened)
      entries.push_back(bullet(style_.yellow(one_line(id, npos) + " lets every command read that file.") + " " +
                               printable(policy::describe_keys(keys)) + "."));
    return {style_.bold("What becomes possible"), entries.empty() ? Strings{bullet("nothing new")} : entries};
  }

  Section guarded() const {
    Strings entries;
    for (apply::AccessChange change : changes_) {
      if (change.widens()) continue;
      // What is really there says most, and the project's own first.
      const auto rank = [&](const std::string& value) {
        return !path::is_absolute(value) ? 0
                                         : (real_disk().exists(value) || text::contains(value, "*") ? 0 : 2) +
                                               (path::is_within(value, site_.project()) ? 0 : 1);
      };
      std::stable_sort(change.values.begin(), change.values.end(),
                       [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
      std::size_t most = 6;
      while (most > 1 && width_of(access_phrase(change, site_, most)) > style_.width - 4) --most;
      entries.push_back(bullet(access_phrase(change, site_, most)));
    }
    return {style_.bold("What becomes protected"), entries, entries.size(), 2};
  }

  Section breaks() const {
    const analysis::Outlook outlook =
        analysis::hindsight(analysed_, {&plan_.portable, apply::once_started(inputs_.rendering)});
    Strings entries;
    for (const auto& group : outlook.breaks) {
      const Strings fixes = fixes_once_applied(group);
      entries.push_back(bullet(fmt::format("{}: {}, as in `{}`. {}", text::with_commas(group.count), break_title(group),
                                           example_of(analysed_.history().calls[group.example], site_, 30),
                                           fixes.empty() ? "" : printable(fixes[0]))));
    }
    std::size_t newly_broken = 0;
    for (const auto& cost : summary_.costs) newly_broken += cost.newly_broken.count;
    std::string title = style_.bold("What still breaks");
    if (!summary_.has_history) return {title, seeds_that_break()};
    title += fmt::format(": {} of those commands", text::with_commas(outlook.tally.of(Verdict::breaks)));
    if (newly_broken > 0)
      title += style_.yellow(fmt::format(". Newly broken or blocked: {}", text::with_commas(newly_broken)));
    if (entries.empty()) entries.push_back(bullet("nothing that is known"));
    return {title, entries, std::min<std::size_t>(entries.size(), 5), 1, "predict"};
  }

  Strings fixes_once_applied(const analysis::Group& group) const {
    return fixes_once_applied(group.judgement, analysed_.inference_of(group.example));
  }

  Strings fixes_once_applied(const Judgement& judgement, const Inference& inference) const {
    Strings lines;
    if (!inputs_.rendering.companion && judgement.waits_for_companion()) return {"Fix: sandcast apply --companion"};
    for (const auto& fix : analysis::fixes_for(judgement, inference, analysed_)) {
      if (fix.never.empty() && !plan_.portable.has(fix.rule) && fix.rule.kind() != RuleKind::outside)
        lines.push_back("Fix: sandcast allow " + text::shell_quote(fix.rule.portable_id()));
    }
    return lines;
  }

  Strings seeds_that_break() const {
    Strings entries;
    for (const auto& planned : plan_.targets) {
      const Enforced enforced = analysis::enforced_under({&plan_.portable, apply::once_started(inputs_.rendering)},
                                                         analysed_, *planned.target, site_);
      for (const auto& [seed, inference] : analysed_.seeds()) {
        const Judgement judgement = replay::judge(inference, enforced, analysed_.guards_at(site_));
        if (judgement.verdict != Verdict::breaks || entries.size() >= 5) continue;
        const Strings fixes = fixes_once_applied(judgement, inference);
        const Need& need = judgement.denied[0].need;
        const std::string target =
            path::is_absolute(need.target) ? shown_path(need.target, site_) : one_line(need.target);
        if (!fixes.empty() || !need.credential)
          text::add_once(entries, bullet(fmt::format("`{}` needs {} {}. {}", seed.command, name_of(need.kind), target,
                                                     fixes.empty() ? "" : printable(fixes[0]))));
      }
    }
    return entries.empty() ? Strings{bullet("none of those; whatever else is denied, `sandcast why` will show")}
                           : entries;
  }

  Section gaps() const {
    Strings entries;
    Strings codes;
    for (const auto& planned : plan_.targets) {
      for (const auto& gap : planned.gaps) {
        if (gap.kind.voids_policy || text::is_one_of(gap.kind.code, codes)) continue;
        codes.emplace_back(gap.kind.code);
        const std::string whole = bullet(printable(gap.text));
        entries.push_back(
            std::count(whole.begin(), whole.end(), '\n') <= 3 ? whole : bullet(one_line(gap.text, 2 * style_.width)));
      }
    }
    return {style_.bold("What cannot be enforced"), entries, entries.size(), 1};
  }

  Section files() const {
    Strings changed;
    Strings created;
    for (const auto& file : plan_.changes.files) {
      if (!is_own_record(file.path, site_)) (file.before ? changed : created).push_back(shown_path(file.path, site_));
    }
    for (const auto& folder : plan_.changes.folders) {
      if (!is_own_record(folder, site_)) created.push_back(shown_path(folder, site_) + "/");
    }
    Strings entries;
    if (!changed.empty()) entries.push_back(bullet("change " + text::join(changed, ", ")));
    if (!created.empty()) entries.push_back(bullet("create " + listed(created, 2 * style_.width - 30)));
    if (inputs_.prune && !plan_.stale.rules().empty())
      entries.push_back(bullet("prune " + text::join(portable_ids(plan_.stale), ", ")));
    return {style_.bold("Files") + style_.dim(", with a backup in " + shown_path(site_.state_dir(), site_)),
            entries.empty() ? Strings{bullet("only sandcast's own records")} : entries};
  }

  Section consents() const {
    Strings entries;
    if (summary_.settled.presumes_policy_file) {
      entries.push_back(bullet(style_.yellow("Accept the project's sandcast.toml,") +
                               " which is new here or has changed. Its grants are among those above."));
      for (const auto& claim : apply::claims_of(*inputs_.policy_file, site_)) {
        const std::string objection =
            claim.why_never.empty() ? policy::objection_to(claim.rule, site_, real_disk()) : "";
        if (!objection.empty() && !analysed_.in_force().portable.has(claim.rule))
          entries.push_back(bullet(style_.yellow(one_line(claim.rule.portable_id(), npos)) +
                                   " in it is not recommended: " + one_line(objection) + "."));
      }
    }
    for (const auto* consent : summary_.settled.presumed)
      entries.push_back(bullet(fmt::format("{}: {}", consent->flag, consent->meaning)));
    const targets::Vetting& vetting = summary_.settled.vetting;
    if (!vetting.warning.empty()) entries.push_back(bullet(style_.yellow(vetting.warning) + " " + vetting.detail));
    const bool asks = summary_.settled.presumes_policy_file || !summary_.settled.presumed.empty();
    return {style_.bold(asks ? "By saying yes you also agree to this" : "Note"), entries};
  }

  Section left_out() const {
    Strings entries;
    if (inputs_.policy_file && !inputs_.policy_file->trusted)
      entries.push_back(bullet("sandcast.toml adds no grant until you accept it: --trust-policy " +
                               inputs_.policy_file->short_fingerprint()));
    std::size_t pending = 0;
    for (const auto& item : inputs_.proposal.items) {
      if (item.standing == policy::Item::Standing::pending && !plan_.kept.has(item.rule)) ++pending;
    }
    if (pending > 0)
      entries.push_back(short_bullet(text::counted(pending, "review item") + ", which `sandcast explain` lists"));
    for (const auto* consent : summary_.settled.declined)
      entries.push_back(short_bullet(fmt::format("{}: {}", consent->flag, consent->help)));
    if (!inputs_.prune && !plan_.stale.rules().empty())
      entries.push_back(short_bullet("--prune: Remove what the history no longer shows: " +
                                     text::join(portable_ids(plan_.stale), ", ")));
    if (!plan_.left_out.empty())
      entries.push_back(short_bullet("Too personal for the shared sandcast.toml: " + text::join(plan_.left_out, ", ")));
    return {style_.bold("Not included"), entries, entries.size(), 1};
  }

  const ApplySummary& summary_;
  const apply::Plan& plan_;
  const apply::PlanInputs& inputs_;
  const analysis::ProjectAnalysis& analysed_;
  const Site& site_;
  const Style& style_;
  std::vector<apply::AccessChange> changes_;  // of all targets together
};

}  // namespace

std::string apply_screen(const ApplySummary& summary, const analysis::ProjectAnalysis& analysed, const Style& style) {
  return OneScreen(summary, analysed, style).draw();
}

}  // namespace sandcast::report
