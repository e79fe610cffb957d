// Code actions, and the commands that they and the editors run.
#pragma once

#include "server/lsp/requests.hpp"

namespace warpsmith::lsp {

Json code_actions(const Request& request);
Json resolve_action(const Request& request);
Json execute_command(const Request& request);
Json command_names();

}  // namespace warpsmith::lsp
