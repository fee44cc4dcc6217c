#include "viewer/report/holder_printer.h"

#include <fmt/format.h>

#include "base/units.h"
#include "collector/profile/holder_kinds.h"
#include "viewer/query/names.h"
#include "viewer/report/source_lines.h"

namespace tracelens::viewer {
namespace {

namespace holder_kind = profile::holder_kind;

bool has_changed(const HolderStep& step) {
  return step.change() != 0 || std::ranges::any_of(step.children, has_changed);
}

std::string change_text(uint64_t before, uint64_t now) {
  return now >= before ? "+" + format_size(now - before) : "-" + format_size(before - now);
}

// A root below the top is the nearest of those that share its parent.
bool is_sharer(const HolderStep& parent, const HolderStep& child) {
  const auto roots = {holder_kind::kGlobal, holder_kind::kThreadLocal, holder_kind::kStack, holder_kind::kOther};
  return parent.row != nullptr && std::ranges::find(roots, child.row->kind) != roots.end();
}

class HolderPrinter {
 public:
  HolderPrinter(Terminal& out, const HolderStep& top, const Listing& listing, HolderFigures figures)
      : out_(out), listing_(listing), is_diff_(figures == HolderFigures::changes), limit_(listing.text_limit()) {
    for (const HolderStep& root : top.children) total_ += root.change();
  }

  void print_children(const HolderStep& parent, size_t depth) {
    size_t shown = 0;
    size_t left = 0;
    uint64_t left_before = 0;
    uint64_t left_now = 0;
    for (const HolderStep& child : parent.children) {
      if (is_diff_ && !has_changed(child)) continue;
      if (limit_ == 0 || (shown < limit_ && is_worth_a_line(child))) {
        if (depth == 0) out_.line();
        print(child, depth, is_sharer(parent, child) ? "through " : "");
        ++shown;
      } else {
        ++left;
        left_before += child.before.bytes;
        left_now += child.now.bytes;
      }
    }
    if (left == 0 || (depth > 0 && shown == 0)) return;
    if (depth == 0) out_.line();
    const std::string size = is_diff_ ? change_text(left_before, left_now) : format_size(left_now);
    note(depth, fmt::format("and {} with {}", format_count(left, "more holder"), size));
  }

 private:
  static constexpr size_t kFiguresWidth = 18;
  static constexpr size_t kLongestText = 100;

  // Memory may have moved between the children of a step whose own size is the same.
  bool is_worth_a_line(const HolderStep& step) const {
    return (step.change() != 0 && step.change() >= total_ / 100) ||
           std::ranges::any_of(step.children, [&](const HolderStep& child) { return is_worth_a_line(child); });
  }

  // The member that has nearly all of a step.
  const HolderStep* continuation(const HolderStep& step) const {
    if (step.children.empty() || limit_ == 0) return nullptr;
    const HolderStep& child = step.children.front();
    const bool is_alone = step.children.size() == 1 || !is_worth_a_line(step.children[1]);
    const uint64_t gap = std::max(step.change(), child.change()) - std::min(step.change(), child.change());
    // The way through a framework's objects is long, and each keeps a little. The line above has those too.
    const bool is_on_the_way = step.table == HolderTable::objects && step.row->kind == holder_kind::kMember;
    const uint64_t allowed = step.change() / (is_on_the_way ? 10 : 100);
    return (is_alone || is_on_the_way) && child.row->kind == holder_kind::kMember && gap <= allowed ? &child : nullptr;
  }

  std::string fit(const std::string& text) const { return listing_.full ? text : abridge(text, kLongestText); }

  void note(size_t depth, const std::string& text) const {
    out_.line({std::string(kFiguresWidth + 2 * depth, ' '), {text, Style::faint}});
  }

  Span amount(const HolderStep& step) const {
    if (!is_diff_) {
      return {fmt::format("{:>11} {:>4}  ", format_size(step.now.bytes), percent(step.now.bytes, total_)),
              Style::strong};
    }
    const bool grew = step.now.bytes > step.before.bytes;
    const std::string text = step.change() == 0 ? "same" : change_text(step.before.bytes, step.now.bytes);
    return {fmt::format("{:>16}  ", text), grew ? Style::bad : Style::good};
  }

  std::string figures(const HolderStep& step) const {
    const auto counted = [&](uint64_t Retained::*figure, const char* noun) {
      return (is_diff_ ? format_count(step.before.*figure) + " → " : "") + format_count(step.now.*figure, noun);
    };
    const auto sized = [&](uint64_t Retained::*figure) {
      return (is_diff_ ? format_size(step.before.*figure) + " → " : "") + format_size(step.now.*figure);
    };
    const std::string start = is_diff_ ? sized(&Retained::bytes) + ", " : "";
    const std::string own_heap = counted(&Retained::blocks, step.table == HolderTable::blocks ? "block" : "object");
    if (step.before.native_blocks + step.now.native_blocks == 0) return start + own_heap;
    if (step.before.blocks + step.now.blocks == 0) return start + counted(&Retained::native_blocks, "block");
    return fmt::format("{}{} with {} of native memory", start, own_heap, sized(&Retained::native_bytes));
  }

  std::string details(const HolderStep& step) const {
    const Profile& profile = *step.profile;
    const Frame& frame = profile[step.row->frame];
    std::string text = figures(step);
    const Retained own = step.own();
    if (step.row->frame == profile::FrameId::none || own.count() == 0 || step.row->kind == holder_kind::kSite)
      return text;
    if (own.count() != step.now.count()) {
      text += fmt::format("; its own {} ({})", format_count(own.count()), format_size(own.bytes));
    }
    text += fmt::format(" {}from {}", own.count() > 1 ? "mostly " : "", fit(short_name(profile[frame.function])));
    const std::string_view file = listing_.full ? profile[frame.file] : base_name(profile[frame.file]);
    return frame.line == 0 ? text : fmt::format("{} {}:{}", text, file, frame.line);
  }

  void print_source(const HolderStep& step, size_t depth) {
    const Frame& frame = (*step.profile)[step.row->frame];
    if (frame.line == 0 || step.own().count() == 0) return;
    SourceFiles& files = sources_.try_emplace(step.profile, *step.profile, listing_.source_folders).first->second;
    for (Line& line : source_lines(files.around(frame, 0), frame.line)) {
      line.insert(line.begin(), std::string(kFiguresWidth + 2 * depth, ' '));
      out_.line(line);
    }
  }

  void print(const HolderStep& first, size_t depth, const char* label_prefix) {
    const HolderStep* step = &first;
    std::string path = label_prefix + fit(holder_label(*step->row));
    while (const HolderStep* next = continuation(*step)) {
      // The names of the framework's fields do not tell whose handler or method they lead to.
      const std::string& owner = step->row->type;
      const bool is_own =
          !owner.empty() && (!is_frameworks(owner) || owner.find("AsyncStateMachineBox") != std::string::npos);
      if (step->table == HolderTable::objects && is_own) path += " (" + fit(owner) + ")";
      step = next;
      path += " → " + fit(step->row->name);
    }
    const std::string type = step->row->type.empty() ? "" : "   " + fit(step->row->type);
    out_.line({amount(*step), std::string(2 * depth, ' '), {path, Style::code}, {type, Style::faint}});
    note(depth + 1, details(*step));
    if (listing_.source) print_source(*step, depth + 1);
    print_children(*step, depth + 1);
  }

  Terminal& out_;
  const Listing& listing_;
  const bool is_diff_;
  const size_t limit_;
  uint64_t total_ = 0;
  std::map<const Profile*, SourceFiles> sources_;
};

// `Number` is signed for a change.
template <class Number>
void write_retained(JsonWriter& json, HolderTable table, const Retained& figures, const Retained& less = {}) {
  json.field("retained_bytes", static_cast<Number>(figures.own_heap_bytes() - less.own_heap_bytes()));
  json.field("retained_blocks", static_cast<Number>(figures.blocks - less.blocks));
  if (table == HolderTable::blocks) return;
  json.field("native_bytes", static_cast<Number>(figures.native_bytes - less.native_bytes));
  json.field("native_blocks", static_cast<Number>(figures.native_blocks - less.native_blocks));
}

void write_allocating_line(JsonWriter& json, const HolderStep& step) {
  const Profile& profile = *step.profile;
  const Frame& frame = profile[step.row->frame];
  if (step.row->frame == profile::FrameId::none) return json.key("allocated_at").null();
  json.key("allocated_at").object([&] {
    json.field("function", profile[frame.function]);
    json.field("module", profile[frame.module]);
    json.field("file", profile[frame.file]);
    json.field("line", frame.line);
  });
}

}  // namespace

void print_holder_tree(Terminal& out, const HolderStep& top, const Listing& listing, HolderFigures figures) {
  HolderPrinter(out, top, listing, figures).print_children(top, 0);
}

void write_holder_tree(JsonWriter& json, const HolderStep& top, HolderFigures figures) {
  json.array(top.children, [&](const HolderStep& step) {
    if (figures == HolderFigures::changes && !has_changed(step)) return;
    json.object([&] {
      json.field("name", step.row->name);
      json.field("kind", step.row->kind);
      json.field("type", step.row->type);
      if (figures == HolderFigures::sizes) {
        write_retained<uint64_t>(json, step.table, step.now);
      } else {
        json.key("old").object([&] { write_retained<uint64_t>(json, step.table, step.before); });
        json.key("new").object([&] { write_retained<uint64_t>(json, step.table, step.now); });
        json.key("delta").object([&] { write_retained<int64_t>(json, step.table, step.now, step.before); });
      }
      write_allocating_line(json, step);
      write_holder_tree(json.key("children"), step, figures);
    });
  });
}

}  // namespace tracelens::viewer
