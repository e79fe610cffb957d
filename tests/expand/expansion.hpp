// Expands a text whose includes are given as texts too.
#pragma once

#include <map>
#include <string>

#include "core/expand/expand.hpp"

namespace warpsmith::test {

using Files = std::map<std::string, std::string>;

// The text is the file "top/main.sass".
Expansion expand_text(const std::string& text, const Files& files = {}, std::vector<Define> defines = {});
// The lines of the expanded text that are not blank, trimmed, each ending in a line feed.
std::string lines_of(const Expansion& expansion);
// "file:line: code: message" for each diagnostic, one a line.
std::string faults_of(const Expansion& expansion);
// "file:line: text", for the place in the author's files.
std::string describe(const Expansion& expansion, FileRange place);
// Of the first place where the expanded text reads `part`.
SourceOrigin origin_of(const Expansion& expansion, const std::string& part);

}  // namespace warpsmith::test
