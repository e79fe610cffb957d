// The parses of the latest runs of lines, so that after an edit only the lines around it are parsed again.
// It changes no result. Thread-safe.
#pragma once

#include <string>

namespace warpsmith {

struct Lines;

// Off at first, since a program that reads each text once gains nothing from it.
void start_remembering_parses();

// False if that text's parse is not known.
bool recall_parse(const std::string& text, Lines& out);
void remember_parse(const std::string& text, const Lines& lines);

}  // namespace warpsmith
