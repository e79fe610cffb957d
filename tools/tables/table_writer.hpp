// Writes forms as the text of an instruction table. docs/tables.md describes the format.
#pragma once

#include <list>
#include <map>
#include <set>

#include "tools/tables/form_learner.hpp"

namespace warpsmith::learn {

// Collects the forms of a family. One that several architectures share is written once.
class TableWriter {
 public:
  void add(Arch arch, const std::list<LearnedForm>& forms);
  std::string text() const;

 private:
  struct Line {
    std::string archs;
    size_t uses = 0;
    size_t order = 0;
    bool shows_descriptor = false;
  };
  struct Section {
    std::set<std::string> keys;
    std::map<std::string, Line> lines;
  };

  std::string choice_text(const Choice& choice);
  std::string form_text(const Form& form);

  std::map<std::string, std::string> definitions_;
  std::map<std::string_view, Section> sections_;
};

}  // namespace warpsmith::learn
