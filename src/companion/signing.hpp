// Signs commits and tags of this repository with the user's own key and program, outside the sandbox.
#pragma once

#include <optional>
#include <string>

#include "companion/service_request.hpp"

namespace sandcast::companion {

// The objects that an unsigned commit or tag names, each as "ID TYPE"; nothing for any other text.
std::optional<Strings> objects_named_by(std::string_view unsigned_object);

// The program that git would start for this config.
std::string signing_program(const GitConfig& config);

// The words are the key that git asked for, and then the parts of the object.
std::string signature_for(const ServiceRequest& request);

}  // namespace sandcast::companion
