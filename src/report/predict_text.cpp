#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/path.hpp"
#include "policy/limits.hpp"
#include "report/apply_questions.hpp"
#include "report/predict.hpp"
#include "report/wording.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::report {
namespace {

using analysis::Groups;
using analysis::Tally;

constexpr std::size_t bar_cells = 30;
constexpr std::size_t label_width = 22;
constexpr std::size_t causes_shown = 5;

struct CauseRow {
  const analysis::Group* group;  // where it remains, as it remains
  std::size_t before = 0;
  std::size_t after = 0;
};

// The causes of either set, the commonest first.
std::vector<CauseRow> side_by_side(const Groups& before, const Groups& after) {
  std::vector<CauseRow> rows;
  for (const auto& group : before) rows.push_back({&group, group.count});
  for (const auto& group : after) {
    const auto same = std::find_if(rows.begin(), rows.end(), [&](const CauseRow& row) {
      return row.group->subject == group.subject && row.group->cause == group.cause;
    });
    if (same == rows.end())
      rows.push_back({&group, 0, group.count});
    else
      *same = {&group, same->before, group.count};
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const CauseRow& a, const CauseRow& b) { return a.before + a.after > b.before + b.after; });
  return rows;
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

  std::string draw_first_day() {
    const Site& site = analysed_.site();
    out_ += fmt::format("{} under {} on {}\n", style_.bold(one_line(targets::project_name(site), 60)),
                        enforcers_of(analysed_), platform_title(site.platform));
    out_ += as_paragraph("There is no history yet, so no commands are held out and there is no forecast. " +
                             expected_commands(analysed_),
                         style_);
    const auto& stored = analysed_.project_policy();
    if (stored && !stored->trusted)
      out_ += "\n" + untrusted_policy(*stored, apply::claims_of(*stored, site), {}, site, style_);
    if (!stored || stored->trusted) policy();
    out_ += fmt::format("{}{}  {}  {}\n", stored && !stored->trusted ? "" : "\n", style_.bold("Next"),
                        style_.cyan("sandcast apply"),
                        style_.dim(stored && !stored->trusted ? "adopt that policy, after one screen and one question"
                                                              : "set it up, after one screen and one question"));
    return std::move(out_);
  }

 private:
  // The set-up that one answer to apply takes.
  const analysis::Outlook& best() const { return forecast_.companion ? *forecast_.companion : forecast_.recommended; }
  std::string_view best_name() const {
    return forecast_.companion ? "with recommended and --companion" : "with recommended";
  }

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
    const std::vector<CauseRow> rows = side_by_side(forecast_.proposed.breaks, best().breaks);
    if (rows.empty()) return;
    out_ += fmt::format("\n{} (proposal → {})\n", style_.bold("Top causes"), best_name());
    const std::size_t title_width = (style_.width - 14) * 48 / 100;
    for (const auto& [group, before, after] : std::span(rows).first(std::min(rows.size(), causes_shown))) {
      const Call& example = analysed_.history().calls[group->example];
      out_ += fmt::format("  {:>4} → {:<4} {} {}\n", before, after,
                          padded(one_line(break_title(*group), title_width), title_width),
                          style_.dim(example_of(example, analysed_.site(), style_.width - title_width - 15)));
    }
    if (rows.size() > causes_shown)
      out_ += style_.dim(
          fmt::format("  and {}, which --html lists\n", text::counted(rows.size() - causes_shown, "more cause")));
    const Tally& left = best().tally;
    Strings ways;
    for (const auto& [recovery, words] : {std::pair(Recovery::rewrite, "in another form"),
                                          {Recovery::approve, "outside if you approve"},
                                          {Recovery::none, "only in your own terminal"}}) {
      if (left.of(recovery) > 0)
        ways.push_back(fmt::format("{} can run {}", text::with_commas(left.of(recovery)), words));
    }
    if (!ways.empty())
      out_ += "  " +
              wrapped(fmt::format("Of the {} left, {}.", text::with_commas(left.of(Verdict::breaks)),
                                  text::join(ways, ", ")),
                      style_.width, 2) +
              "\n";
    for (const auto* target : analysed_.targets()) {
      const targets::Question* question = target->traits().question;
      if (question != nullptr && !analysed_.decisions().companion && !forecast_.companion &&
          forecast_.recommended.tally.of(Cause::credentials) > 0 &&
          analysed_.options().rendering.answer_to(*question) == question->answers.front().name)
        out_ += fmt::format("  {}\n", question->hint);
    }
  }

  void newly_broken() {
    const Groups& groups = best().newly_broken;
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
    const analysis::Outlook& outlook = best();
    const auto count = [&](Verdict verdict) { return text::with_commas(outlook.tally.of(verdict)); };
    out_ += fmt::format("\n{} ({})\n", style_.bold("The other calls"), best_name());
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
    const std::size_t after = best().approvals;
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
                        !analysed_.options().policy_file.empty() ? "as given"
                        : analysed_.seeds().empty()              ? "learned from all calls"
                                                                 : "from the project's files");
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
    const std::string target = analysed_.options().target.empty() ? "" : " --target " + analysed_.options().target;
    const auto step = [&](std::string_view lead, const std::string& command, std::string_view purpose) {
      out_ += fmt::format("{}{}{}\n", style_.bold(lead), style_.cyan(padded(command + target, 20 + target.size())),
                          style_.dim(purpose));
    };
    out_ += "\n";
    step("Next  ", "sandcast apply", "set it up, after one screen and one question");
    step("      ", "sandcast explain", "why each rule is there");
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

std::string first_day_text(const analysis::ProjectAnalysis& analysed, const Style& style) {
  const analysis::Forecast none;
  return Screen(analysed, none, style).draw_first_day();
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
