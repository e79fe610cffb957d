#include "server/ide/rename.hpp"

#include <fmt/format.h>

#include <cctype>
#include <deque>
#include <set>

#include "core/base/error.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/write.hpp"
#include "core/program/parameters.hpp"
#include "server/ide/cursor.hpp"
#include "server/ide/register_actions.hpp"

namespace warpsmith::ide {
namespace {

// In a longer text without shared macros, only the name's own kernel is built again.
constexpr uint32_t max_rebuilt_lines = 50'000;

void require_identifier(std::string_view name) {
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }))
    throw Error(fmt::format("'{}' is no name: use letters, digits and _, and no digit first", name));
}

// Any word that an operand already holds would change its meaning, or take ours.
bool is_taken(const PieceView& view, std::string_view name) {
  for (const BuiltKernel* built : view.kernels()) {
    const Kernel& kernel = built->kernel;
    if (constant_offset(kernel, name)) return true;
    if (std::ranges::any_of(kernel.labels, [&](const Label& label) { return label.name == name; }))
      return true;
    for (const Instruction& instruction : kernel.instructions) {
      for (const Operand& operand : instruction.operands) {
        if (operand.is(TermKind::name) && operand.terms[0].name == name) return true;
      }
    }
  }
  return parse_register(name).has_value();
}

// All that goes into the cubin, and the count of errors for a source that gives none.
std::string assembled(const PieceView& view) {
  const Build& build = view.built().build;
  const auto is_fault = [](const Finding& finding) {
    return finding.diagnostic.severity == Severity::error && !finding.diagnostic.hazard;
  };
  const auto faults = std::ranges::count_if(build.findings, is_fault);
  std::string bytes = std::to_string(faults);
  Program program{build.directives, {}};
  for (const BuiltKernel* built : view.kernels()) {
    const Kernel& kernel = program.kernels.emplace_back(built->kernel);
    bytes += ' ' + kernel.name + ' ' + kernel.arch.name();
    for (const Instruction& instruction : kernel.instructions) {
      const Word word = instruction.form != nullptr ? final_word(instruction) : instruction.word;
      bytes += fmt::format(" {:x}:{:x}", high_half(word), low_half(word));
    }
  }
  const auto is_encoded = [](const Kernel& kernel) {
    return std::ranges::all_of(kernel.instructions, [](const Instruction& own) {
      return own.control_origin != ControlOrigin::unknown && (own.form != nullptr || own.mnemonic.empty());
    });
  };
  Diagnostics ignored;
  if (faults == 0 && !program.kernels.empty() && std::ranges::all_of(program.kernels, is_encoded))
    bytes += assemble_cubin(program, ignored);
  return bytes;
}

// One attempt at a rename. An edit of an included file spreads to whatever the name means in each source that
// includes it.
class Renaming {
 public:
  Renaming(const Query& query, const PieceView& view, PerlReach reach) : query_(query), reach_(reach) {
    add_source(view);
  }

  std::vector<SiteEdit> run(const Cursor& cursor, std::string_view new_name) {
    if (cursor.name) {
      rename_mapped(sources_[0], cursor.view.with_uses(*cursor.name), new_name);
    } else {
      rename_in_kernel(cursor, new_name);
    }
    // Both lists grow on the way.
    for (size_t next = 0; next < edits_.size();) {
      const SiteEdit edit = edits_[next++];
      add_includers(*edit.site.document);
      for (const PieceView& source : sources_) spread(source, edit);
    }
    check_bytes();
    return std::move(edits_);
  }

  // For edits that were made elsewhere.
  std::vector<SiteEdit> checked(const std::vector<SiteEdit>& edits) {
    for (const SiteEdit& edit : edits)
      documents_.try_emplace(identity_of(*edit.site.document), edit.site.document);
    edits_ = edits;
    check_bytes();
    return edits;
  }

 private:
  static const DocumentPtr& root_of(const PieceView& view) {
    return view.built().is_whole() ? view.built().expanded.files[0] : view.document();
  }

  const std::string& identity_of(const Document& document) {
    const auto [known, added] = identities_.try_emplace(document.uri());
    if (added) known->second = identity(document);
    return known->second;
  }

  std::optional<uint32_t> file_number(const PieceView& view, const Document& document) {
    const std::vector<DocumentPtr>& files = view.built().expanded.files;
    for (uint32_t file = 0; file < files.size(); ++file) {
      if (identity_of(*files[file]) == identity_of(document)) return file;
    }
    return std::nullopt;
  }

  void add_source(const PieceView& view) {
    if (view.expansion() != nullptr && !view.expansion()->complete) {
      throw Error(
          fmt::format("some Perl or include of {} gave no text, so not every use of the name is known",
                      file_name(*root_of(view))));
    }
    sources_.push_back(view);
  }

  void add_includers(const Document& document) {
    if (document.path().empty() || !searched_.insert(identity_of(document)).second) return;
    for (const DocumentPtr& includer : possible_includers(query_, document)) {
      // A fragment between the two is covered by its own parents, which are on the list too.
      if (find_root(query_.snapshot, includer) != includer && !is_source_by_itself(*includer)) continue;
      const auto is_it = [&](const PieceView& known) {
        return identity_of(*root_of(known)) == identity_of(*includer);
      };
      if (std::ranges::any_of(sources_, is_it)) continue;
      const PieceView view = view_of_source(query_.snapshot, includer);
      if (file_number(view, document)) add_source(view);
    }
  }

  static bool is_source_by_itself(const Document& document) {
    return std::ranges::any_of(document.stored_pieces(), &StoredPiece::starts_kernel);
  }

  void add(const Site& site, std::string_view text) {
    const std::string& file = identity_of(*site.document);
    if (!edited_.emplace(file, site.range.begin).second) return;
    edits_.push_back(
        {{documents_.try_emplace(file, site.document).first->second, site.range}, std::string(text)});
  }

  static void refuse_if_taken(const PieceView& view, std::string_view name) {
    if (is_taken(view, name))
      throw Error(fmt::format("'{}' already means something else in {}", name, file_name(*root_of(view))));
  }

  void rename_mapped(const PieceView& view, const MappedName& name, std::string_view new_name) {
    if (!done_.emplace(&view.built(), name.definition.file, name.definition.range.begin).second) return;
    refuse_if_taken(view, new_name);
    for (const auto& [file, edit] : rename_name(*view.expansion(), view.names(), name, new_name, reach_))
      add(view.site(FileRange{file, edit.range}), edit.text);
  }

  // A label or a parameter.
  void rename_in_kernel(const Cursor& cursor, std::string_view new_name) {
    const PieceView& view = cursor.view;
    const std::string_view old = cursor.word();
    const std::vector<Occurrence> occurrences = name_occurrences(cursor);
    if (occurrences.empty() || !done_.emplace(&view.built(), UINT32_MAX, occurrences[0].range.begin).second)
      return;
    refuse_if_taken(view, new_name);
    require_identifier(new_name);
    if (std::ranges::count(view.names(), new_name, &MappedName::name) != 0)
      throw Error(fmt::format("'{}' is already defined in a mapping", new_name));

    const auto add_spellings = [&](FileRange perl, PerlReach reach) {
      const std::vector<FileRange> places = spellings(*view.expansion(), perl, old, reach);
      for (const FileRange place : places) add(view.site(place), new_name);
      return !places.empty();
    };
    bool in_perl = false;
    // Also in the branches that the present defines do not take, if they can mean no other kernel's name.
    if (view.expansion() != nullptr && (reach_ == PerlReach::words || view.kernels().size() == 1)) {
      for (const FileRange script : view.expansion()->scripts) in_perl |= add_spellings(script, reach_);
    }
    for (const Occurrence& occurrence : occurrences) {
      const Site site = view.site(occurrence.range);
      if (site.document->text(site.range) == old) {
        add(site, new_name);
      } else if (view.expansion() == nullptr ||
                 (!add_spellings(view.origin(occurrence.range).location, PerlReach::words) &&
                  !(in_perl && reach_ == PerlReach::words))) {
        throw Error(fmt::format("line {} of {} puts '{}' together, so it must be renamed by hand",
                                site.line() + 1, file_name(*site.document), old));
      }
    }
  }

  void spread(const PieceView& view, const SiteEdit& edit) {
    const std::optional<uint32_t> file = file_number(view, *edit.site.document);
    if (!file || view.expansion() == nullptr || (*file == 0 && sources_.size() == 1)) return;
    const FileRange place{*file, edit.site.range};
    bool mapped = false;
    for (const MappedName& name : view.names()) {
      if (name.definition == place) {
        rename_mapped(view, name, name_under(*view.expansion(), name, edit.text));
      } else if (std::ranges::count(name.uses, place) != 0) {
        rename_mapped(view, name, edit.text);
      } else {
        continue;
      }
      mapped = true;
    }
    if (mapped) return;
    const std::string old = edit.site.document->text(edit.site.range);
    for (const uint32_t offset : view.expansion()->map.expanded_offsets(*file, place.range.begin)) {
      for (const Range word : find_word(view.text(), line_around(view.text(), offset), old))
        rename_in_kernel(cursor_in_built_text(view, word.begin), edit.text);
    }
  }

  void check_bytes() {
    std::map<std::string, DocumentPtr> changed;
    for (const auto& [file, document] : documents_) {
      std::vector<TextEdit> own;
      for (const SiteEdit& edit : edits_) {
        if (edit.site.document == document) own.push_back({edit.site.range, edit.text});
      }
      changed[file] = std::make_shared<const Document>(document->uri(), document->version(),
                                                       apply_edits(document->text(), std::move(own)));
    }
    std::vector<DocumentPtr> documents;
    documents.reserve(changed.size());
    for (const auto& [file, document] : changed) documents.push_back(document);
    const Snapshot after = with_documents(query_.snapshot, documents);
    for (const PieceView& source : sources_) {
      const DocumentPtr& old = root_of(source);
      const DocumentPtr root = changed.contains(identity_of(*old)) ? changed[identity_of(*old)] : old;
      if (assembled(rebuilt(source, {after, root, query_.stop})) != assembled(source))
        throw Error(fmt::format("that name would change the code that {} assembles to", file_name(*root)));
    }
  }

  static PieceView rebuilt(const PieceView& source, const Query& query) {
    if (source.built().is_whole()) return view_of_source(query.snapshot, query.document);
    return piece_at(query, source.site(FileRange{}).range.begin).value().view();
  }

  const Query& query_;
  PerlReach reach_;
  std::deque<PieceView> sources_;  // the first is the one that the user is in
  std::vector<SiteEdit> edits_;
  std::map<std::string, std::string> identities_;  // by URI
  std::map<std::string, DocumentPtr> documents_;   // the edited ones, by identity
  std::set<std::pair<std::string, uint32_t>> edited_;
  std::set<std::string> searched_;
  std::set<std::tuple<const BuiltPiece*, uint32_t, uint32_t>> done_;  // the names, by where they are defined
};

// The access of a register that the text gives by its number.
std::optional<Access> numbered_register(const Cursor& cursor) {
  if (cursor.name || cursor.indexes.empty() || !parse_register(cursor.word())) return std::nullopt;
  const std::vector<Access> accesses = cursor.register_accesses();
  return accesses.empty() ? std::nullopt : std::optional(accesses[0]);
}

// Only the one value changes, not the others that the register holds before and after.
std::vector<SiteEdit> rename_value(const Query& query, const Cursor& cursor, const Access& access,
                                   std::string_view new_name) {
  const PieceView& view = cursor.view;
  const std::optional<Register> wanted = parse_register(new_name);
  if (wanted == access.first) return {};
  try {
    Renumbering renumbering = renumbering_of(view, *cursor.built);
    if (wanted)
      return place_edits(view, *cursor.built, renumbering.renumber(cursor.indexes[0], access, *wanted));
    require_identifier(new_name);
    const RegisterEdits change = renumbering.name(cursor.indexes[0], access, std::string(new_name));
    return Renaming(query, view, PerlReach::instructions).checked(place_edits(view, *cursor.built, change));
  } catch (const Error& error) {
    // A piece counts its lines from its own start.
    const uint32_t first_line = view.built().is_whole() ? 0 : view.site(FileRange{}).line();
    throw Error(shift_lines(error.what(), first_line));
  }
}

}  // namespace

std::optional<Range> rename_range(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return std::nullopt;
  const Cursor cursor = cursor_in(piece->view(), offset);
  if (cursor.name || numbered_register(cursor)) return word_around(*query.document, offset);
  if (cursor.on(TokenKind::number) || name_occurrences(cursor).empty()) return std::nullopt;
  for (const Range range :
       {cursor.view.site(cursor.token->range).range, word_around(*query.document, offset)}) {
    if (range.end <= query.document->size() && query.document->text(range) == cursor.word()) return range;
  }
  return std::nullopt;
}

std::vector<SiteEdit> rename(const Query& query, uint32_t offset, std::string_view new_name) {
  if (!rename_range(query, offset))
    throw Error("only a label, a parameter, a constant or a register can be renamed");
  const QueryPiece piece = *piece_at(query, offset);
  const Cursor near = cursor_in(piece.view(), offset);
  if (const std::optional<Access> access = numbered_register(near))
    return rename_value(query, near, *access, new_name);
  const PieceView view =
      query.document->line_count() > max_rebuilt_lines ? piece.view() : piece.view_of_all();
  const Cursor cursor = cursor_in(view, offset);
  if (new_name == (cursor.name ? std::string_view(cursor.name->name) : cursor.word())) return {};
  try {
    return Renaming(query, view, PerlReach::instructions).run(cursor, new_name);
  } catch (const Error&) {
    // Perl may also hold the name in a string or a key of its own.
    return Renaming(query, view, PerlReach::words).run(cursor, new_name);
  }
}

}  // namespace warpsmith::ide
