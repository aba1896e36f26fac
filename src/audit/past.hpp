// What an agent's history shows: secrets read, guarded files written, prompts switched off, grants never used.
// Evidence names a path and a call's id and never quotes a command, which may hold a secret of any shape.
#pragma once

#include <vector>

#include "audit/setup.hpp"
#include "history/history.hpp"
#include "model/policy.hpp"

namespace sandcast::audit {

struct PastCall {
  const Call* call = nullptr;
  const Inference* inference = nullptr;
};

struct Past {
  std::vector<PastCall> calls;  // those that ran, oldest first
  std::vector<history::FileToolUse> file_tool_uses;
};

// Adds to `findings` what this agent's calls did.
void review_past(Findings& findings, Agent agent, const Past& past, const Site& site, const Policy& guards);

// Holds the set-up's grants against the calls of its agent; srt's against those of every agent.
void review_grants(Setup& setup, const Past& past, const Site& site, const Disk& disk);

}  // namespace sandcast::audit
