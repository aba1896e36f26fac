#include <fmt/core.h>

#include <algorithm>

#include "base/path.hpp"
#include "policy/limits.hpp"
#include "report/predict.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

using analysis::Groups;
using analysis::Tally;

constexpr std::size_t bar_cells = 30;
constexpr std::size_t label_width = 22;
constexpr std::size_t causes_shown = 5;

// The group with the same cause and subject; else an empty one with the same example.
analysis::Group twin_in(const Groups& groups, analysis::Group like) {
  for (const auto& group : groups) {
    if (group.subject == like.subject && group.cause == like.cause) return group;
  }
  like.count = 0;
  return like;
}

Strings with_counts(const Groups& groups) {
  Strings items;
  for (const auto& group : groups)
    items.push_back(fmt::format("{} ({})", group.subject, text::with_commas(group.count)));
  return items;
}

std::string in_brief(const Rule& rule) {
  if (rule.kind() == RuleKind::listen || rule.kind() == RuleKind::connect) {
    return fmt::format("{} {}", name_of(rule.kind()), rule.target() == "0" ? "on any port" : rule.target());
  }
  return rule.is_git_data() ? "git's data" : rule.target();
}

class Screen {
 public:
  Screen(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast, const Style& style)
      : analysed_(analysed), forecast_(forecast), style_(style) {
    for (const auto& item : analysed.proposal().items) {
      if (item.standing != policy::Item::Standing::pending) continue;
      ++pending_;
      if (item.recommended)
        recommended_.push_back(item.rule.kind() == RuleKind::outside ? item.rule.target() : item.rule.portable_id());
    }
  }

  std::string draw(const Strings& to_repeat) {
    heading();
    if (forecast_.today_holdout.total() > 0) {
      bars();
      causes();
      newly_broken();

      others();
    } else {
      out_ += fmt::format("\nToo few calls to hold any out. Today {} of {} break.\n",
                          forecast_.today_all.of(Verdict::breaks), forecast_.today_all.total());
    }
    policy();
    for (const auto& warning : warnings_of(analysed_))
      out_ += style_.yellow("! ") + wrapped(warning, style_.width, 2) + "\n";
    next_steps();
    if (!to_repeat.empty()) {
      out_ += "      " + wrapped("Give each the same " + text::join(to_repeat, ", ") + ".", style_.width, 6) + "\n";
    }
    return std::move(out_);
  }

 private:
  void row(std::string_view label, const std::string& value) {
    out_ += padded(fmt::format("  {}", label), label_width) + value + "\n";
  }

  void list_row(std::string_view label, const std::string& lead, const Strings& items) {
    const std::string start = lead.empty() || items.empty() ? lead : lead + ": ";
    row(label, start + listed(items, std::max<std::size_t>(style_.width - label_width, width_of(start) + 24) -
                                         width_of(start)));
  }

  void heading() {
    const auto& calls = analysed_.history().calls;
    const Site& site = analysed_.site();
    const std::string project =
        path::is_within(site.project(), site.home) ? "~" + site.project().substr(site.home.size()) : site.project();
    out_ += style_.bold(analysed_.options().all_projects ? "All projects" : one_line(project, 60));
    out_ += fmt::format(" under {} on {}\n", enforcers_of(analysed_), platform_title(site.platform));
    const std::size_t not_run = calls.size() - analysed_.ran().size();
    out_ +=
        style_.dim(fmt::format("{} from {} to {}{}", text::counted(calls.size(), "shell call"),
                               format_date(calls.front().time), format_date(calls.back().time),
                               not_run > 0 ? fmt::format(", of which {} never ran", text::with_commas(not_run)) : "")) +
        "\n";
  }

  void bar(std::string_view label, const Tally& tally, std::string_view colour) {
    const std::size_t breaks = tally.of(Verdict::breaks);
    const std::size_t cells = style_.width < 96 ? bar_cells / 2 : bar_cells;
    const std::size_t filled = (breaks * cells + tally.total() - 1) / tally.total();
    std::string full;
    std::string empty;
    for (std::size_t i = 0; i < cells; ++i) (i < filled ? full : empty) += i < filled ? "█" : "░";
    const auto interval = analysis::interval_of(breaks, tally.total());
    row(label, fmt::format("{}{} {} {:>5}  {}", style_.paint(colour, full), style_.dim(empty),
                           style_.bold(fmt::format("{:>5}", percent(breaks, tally.total()))), text::with_commas(breaks),
                           style_.dim(fmt::format("95%: {} to {}", percent(interval.low), percent(interval.high)))));
  }

  void bars() {
    const std::string basis = analysed_.options().policy_file.empty()
                                  ? fmt::format("learned from the {} before", text::with_commas(analysed_.train_size()))
                                  : "from " + one_line(path::basename(analysed_.options().policy_file), 40);
    out_ += fmt::format("\n{} of the newest {} (policy {})\n", style_.bold("What breaks"),
                        text::counted(forecast_.today_holdout.total(), "call"), basis);
    bar("Sandbox on today", forecast_.today_holdout, "31");
    bar("Proposal", forecast_.proposed.tally, "33");
    bar("with recommended", forecast_.recommended.tally, "32");
    if (forecast_.companion) bar("and --companion", forecast_.companion->tally, "32");
    const Tally& all = forecast_.today_all;
    row("Today, all history", fmt::format("{} ({} of {})", percent(all.of(Verdict::breaks), all.total()),
                                          text::with_commas(all.of(Verdict::breaks)), text::with_commas(all.total())));
  }

  void causes() {
    const Groups& groups = forecast_.proposed.breaks;
    if (groups.empty() && forecast_.recommended.breaks.empty()) return;
    out_ += fmt::format("\n{} (proposal → with recommended)\n", style_.bold("Top causes"));
    const std::size_t title_width = (style_.width - 14) * 48 / 100;
    for (std::size_t i = 0; i < std::min(groups.size(), causes_shown); ++i) {
      const analysis::Group left = twin_in(forecast_.recommended.breaks, groups[i]);
      const Call& example = analysed_.history().calls[left.example];
      out_ += fmt::format("  {:>4} → {:<4} {} {}\n", groups[i].count, left.count,
                          padded(one_line(break_title(groups[i]), title_width), title_width),
                          style_.dim(example_of(example, analysed_.site(), style_.width - title_width - 15)));
    }
    const Tally& before = forecast_.proposed.tally;
    const Tally& after = forecast_.recommended.tally;
    const auto change = [&](Recovery recovery) {
      return fmt::format("{} → {}", before.of(recovery), after.of(recovery));
    };
    out_ += fmt::format("  No way round: {} (today {}). Run on approval: {}. Run if rewritten: {}.\n",
                        change(Recovery::none), forecast_.today_holdout.of(Recovery::none), change(Recovery::approve),
                        change(Recovery::rewrite));
    for (const auto* target : analysed_.targets()) {
      const targets::Question* question = target->traits().question;
      if (question != nullptr && !analysed_.decisions().companion &&
          forecast_.recommended.tally.of(Cause::credentials) > 0 &&
          analysed_.options().rendering.answer_to(*question) == question->answers.front().name)
        out_ += fmt::format("  {}\n", question->hint);
    }
  }

  void newly_broken() {
    const Groups& groups = forecast_.recommended.newly_broken;
    std::size_t calls = 0;
    for (const auto& group : groups) calls += group.count;
    if (calls == 0) return;
    const std::string lead =
        fmt::format("Newly broken: {} that the sandbox allows today, such as ", text::counted(calls, "call"));
    const Call& example = analysed_.history().calls[groups[0].example];
    out_ += "  " + style_.yellow(lead) +
            example_of(example, analysed_.site(), std::max(style_.width, lead.size() + 22) - lead.size() - 2) + "\n";
  }

  void others() {
    const analysis::Outlook& outlook = forecast_.recommended;
    const auto count = [&](Verdict verdict) { return text::with_commas(outlook.tally.of(verdict)); };
    out_ += fmt::format("\n{} (with recommended)\n", style_.bold("The other calls"));
    row("Work",
        fmt::format("{}{}", text::with_commas(outlook.tally.of(Verdict::works) + outlook.tally.of(Verdict::degrades)),
                    forecast_.ran_project_code > 0 ? ", assuming that builds and tests stay in the project" : ""));
    list_row("Blocked on purpose", count(Verdict::blocked), with_counts(outlook.blocked));
    list_row("Run outside", count(Verdict::outside), with_counts(outlook.outside));
    row("Unknown", count(Verdict::unknown));
    if (!forecast_.unknown_programs.empty())
      list_row("  to describe", "in all history", with_counts(forecast_.unknown_programs));
    row("Approvals", approvals());
  }

  std::string approvals() const {
    const std::size_t before = forecast_.approvals_before;
    const std::size_t after = forecast_.recommended.approvals;
    if (forecast_.holdout_with_prompts_off == forecast_.today_holdout.total())
      return "none asked: these sessions ran with prompts off";
    return fmt::format("{} → {}, {}{}", text::with_commas(before), text::with_commas(after),
                       after <= before ? text::with_commas(before - after) + " no longer needed"
                                       : text::with_commas(after - before) + " more",
                       forecast_.approvals_estimated ? " (an estimate: the logs do not record them)" : "");
  }

  void policy() {
    const Policy& rules = analysed_.proposal().policy;
    out_ += fmt::format("\n{} ({})\n", style_.bold("Policy"),
                        analysed_.options().policy_file.empty() ? "learned from all calls" : "as given");
    const auto targets_of = [&](std::initializer_list<RuleKind> kinds) {
      Strings targets;
      for (const auto kind : kinds) {
        for (const auto& rule : rules.of(kind)) {
          targets.push_back(in_brief(rule));
        }
      }
      return targets;
    };
    const auto grants = [&](std::string_view label, const Strings& targets, bool always) {
      if (always || !targets.empty()) list_row(label, targets.empty() ? "none" : "", targets);
    };
    grants("Hosts", targets_of({RuleKind::host}), true);
    Strings upload_hosts = targets_of({RuleKind::host});
    std::erase_if(upload_hosts, [](const std::string& host) { return !policy::upload_channel(host); });
    grants("  take uploads", upload_hosts, false);
    grants("Writes", targets_of({RuleKind::write}), true);
    grants("Ports, sockets", targets_of({RuleKind::listen, RuleKind::connect, RuleKind::socket}), false);
    grants("Readable", targets_of({RuleKind::dotenv}), false);
    grants("With your login", targets_of({RuleKind::forge}), false);
    grants("Companion", targets_of({RuleKind::companion}), false);
    grants("Outside", targets_of({RuleKind::outside}), false);
    row("Guards",
        fmt::format("{} paths hidden, {} kept read-only, {} variables unset", rules.of(RuleKind::deny_read).size(),
                    rules.of(RuleKind::deny_write).size(), rules.of(RuleKind::deny_env).size()));
    if (pending_ > 0)
      list_row("For review", fmt::format("{}, of them {} recommended", pending_, recommended_.size()), recommended_);
    if (!forecast_.gaps.empty())
      row("Not enforced", text::counted(forecast_.gaps.size(), "gap") + ", listed by explain");
  }

  void next_steps() {
    const bool accepts = !recommended_.empty() || text::is_one_of("recommended", analysed_.options().accept);
    const std::string target = analysed_.options().target.empty() ? "" : " --target " + analysed_.options().target;
    const auto step = [&](std::string_view lead, const std::string& command, std::string_view purpose) {
      out_ += fmt::format("{}{}{}\n", style_.bold(lead), style_.cyan(padded(command + target, 38 + target.size())),
                          style_.dim(purpose));
    };
    out_ += "\n";
    step("Next  ", "sandcast explain", "why each rule is there");
    step("      ", accepts ? "sandcast verify --accept recommended" : "sandcast verify", "prove it in a real sandbox");
    step("      ", accepts ? "sandcast apply --accept recommended" : "sandcast apply", "write it, after a diff");
  }

  const analysis::ProjectAnalysis& analysed_;
  const analysis::Forecast& forecast_;
  const Style& style_;
  std::size_t pending_ = 0;
  Strings recommended_;
  std::string out_;
};

}  // namespace

std::string predict_text(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast,
                         const Strings& to_repeat, const Style& style) {
  return Screen(analysed, forecast, style).draw(to_repeat);
}

std::string calls_text(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast,
                       const Style& style) {
  std::string out = "\n" + style.bold("Every call, with its verdict today") + "\n";
  const auto& calls = analysed.history().calls;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    out += fmt::format("  {}  {} {}\n", format_date(calls[i].time),
                       padded(calls[i].ran ? painted(forecast.today[i], style) : style.dim("not run"), 9),
                       one_line(calls[i].command, style.width - 24));
  }
  return out;
}

}  // namespace sandcast::report
