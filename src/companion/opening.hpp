// Which granted verbs and services a call's text asks for. Only those are opened to it.
#pragma once

#include <string>

#include "companion/tickets.hpp"
#include "model/need.hpp"

namespace sandcast::companion {

Inference infer_call(const std::string& command, const std::string& cwd, const Site& site);

// Fills in the ticket's `opened`, `awaiting` and `binds`, and uses up what a person has confirmed for this command.
void open_verbs(Ticket& ticket, const Inference& inference, const Policy& rules, const Tickets& tickets);

// "merge a pull request in github.com/acme/app", for a prompt.
std::string describe_awaited(const Ticket& ticket);

}  // namespace sandcast::companion
