// What commands can reach under one agent's set-up: files, hosts, secrets, sockets and ways out.
#pragma once

#include "audit/setup.hpp"
#include "model/policy.hpp"

namespace sandcast::audit {

// Adds to the set-up's findings.
void review_reach(Setup& setup, const Site& site, const Disk& disk, const Policy& guards);

// Links in the project that lead out of it.
void review_symlinks(Findings& findings, const Site& site, const Disk& disk, const Policy& guards);

// `text`, placed where a config names the entry.
Evidence evidence_for(const Entry& entry, std::string text, const Site& site, const Disk& disk);

}  // namespace sandcast::audit
