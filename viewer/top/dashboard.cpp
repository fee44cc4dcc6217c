#include "viewer/top/dashboard.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "viewer/top/tables.h"

namespace tracelens::viewer {

profile::LiveQuery Dashboard::next_query(bool is_sample_due) {
  constexpr size_t kLeastRows = 100;
  is_stale_ = false;
  query_.takes_sample = (is_sample_due && !is_paused_) || query_.restarts_growth;
  query_.lists_processes = page_ == Page::processes;
  query_.most_rows = std::max(kLeastRows, line_cursor_.row + 2 * page_rows_);
  profile::LiveQuery query = query_;
  query_.restarts_growth = false;
  return query;
}

void Dashboard::show(profile::LiveView answer) {
  using State = profile::LiveView::State;
  is_frozen_ = is_paused_;
  processes_ = std::move(answer.processes);
  sort_as_tree(processes_);
  if (answer.state == State::ended && !std::exchange(has_ended_, true)) {
    say(fmt::format("Process {} has ended. Enter watches another.", query_.pid), Style::notice);
    open_page(Page::processes);
  }
  if (answer.state == State::running) {
    has_ended_ = false;
    // By its pid from now on, which follows it through an exec.
    query_.pid = answer.summary.process.pid;
    if (view_ && view_->summary.start_ns != answer.summary.start_ns) recent_.clear();
    note_recent(answer.summary);
    view_ = std::move(answer);
  }
  const std::vector<uint64_t> ids = row_ids();
  if (ids.empty()) return;
  Cursor& at = cursor();
  const auto followed = at.follows ? std::ranges::find(ids, *at.follows) : ids.end();
  at.row = followed != ids.end() ? followed - ids.begin() : std::min(at.row, ids.size() - 1);
}

// The collector's own timeline grows coarser with the age of the process.
void Dashboard::note_recent(const profile::LiveSummary& summary) {
  constexpr uint64_t kRecentNs = 120'000'000'000;
  if (!recent_.empty() && recent_.back().time_ns == summary.time_ns) return;
  // A point's allocations are those until the next.
  if (!recent_.empty()) recent_.back().allocations += summary.totals.allocations;
  const uint64_t gc_bytes = summary.timeline.empty() ? 0 : summary.timeline.back().gc_bytes;
  recent_.push_back({summary.time_ns, summary.process.live_bytes, summary.process.rss_bytes, gc_bytes});
  std::erase_if(recent_, [&](const profile::TimePoint& point) { return point.time_ns + kRecentNs < summary.time_ns; });
}

void Dashboard::say(std::string_view message, Style style) { message_.emplace(message, style); }

std::vector<uint64_t> Dashboard::row_ids() const {
  std::vector<uint64_t> ids;
  if (page_ == Page::processes) {
    for (const profile::LiveProcessRow& process : processes_) ids.push_back(process.pid);
  } else if (page_ == Page::lines && view_) {
    for (const profile::LiveRow& row : view_->rows) ids.push_back(static_cast<uint64_t>(row.line));
  }
  return ids;
}

Dashboard::Action Dashboard::press(Key key) {
  using Kind = Key::Kind;
  if (key.kind == Kind::interrupt) return Action::quit;
  if (key.kind == Kind::other) return Action::none;
  message_.reset();
  if (is_typing_) {
    edit_search(key);
    return Action::none;
  }
  const auto page = static_cast<int64_t>(page_rows_);
  if (key.kind == Kind::character) return press_character(key.byte);
  if (key.kind == Kind::up || key.kind == Kind::down) move_cursor(key.kind == Kind::up ? -1 : 1);
  if (key.kind == Kind::page_up || key.kind == Kind::page_down) move_cursor(key.kind == Kind::page_up ? -page : page);
  if (key.kind == Kind::home || key.kind == Kind::end) move_cursor(key.kind == Kind::home ? INT32_MIN : INT32_MAX);
  if (key.kind == Kind::enter || key.kind == Kind::right) open_row();
  if (key.kind == Kind::left || key.kind == Kind::backspace || key.kind == Kind::escape) go_back();
  return Action::none;
}

Dashboard::Action Dashboard::press_character(char byte) {
  constexpr int kOrders = static_cast<int>(profile::LiveOrder::live_blocks) + 1;
  switch (byte) {
    case 'q':
      return Action::quit;
    case 'w':
      return Action::snapshot;
    case 'W':
      return Action::snapshot_with_holders;
    case 'j':
    case 'k':
      move_cursor(byte == 'j' ? 1 : -1);
      break;
    case 's':
    case 'S':
      query_.order =
          static_cast<profile::LiveOrder>((static_cast<int>(query_.order) + (byte == 's' ? 1 : kOrders - 1)) % kOrders);
      line_cursor_ = {};
      is_stale_ = true;
      break;
    case '/':
      open_page(Page::lines);
      is_typing_ = true;
      break;
    case 'p':
    case ' ':
      is_paused_ = !is_paused_;
      is_stale_ = true;
      break;
    case 'z':
      query_.restarts_growth = true;
      is_stale_ = true;
      break;
    case 'r':
      charts_recent_ = !charts_recent_;
      break;
    case 't':
      open_page(page_ == Page::processes ? Page::lines : Page::processes);
      break;
    case '?':
    case 'h':
      open_page(page_ == Page::help ? Page::lines : Page::help);
      break;
    default:
      break;
  }
  return Action::none;
}

void Dashboard::edit_search(Key key) {
  constexpr size_t kLongestSearch = 200;
  std::string& search = query_.search;
  if (key.kind == Key::Kind::character) {
    if (search.size() < kLongestSearch) search += key.byte;
  } else if (key.kind == Key::Kind::backspace) {
    // All the bytes of a character.
    while (!search.empty() && (search.back() & 0xc0) == 0x80) search.pop_back();
    if (!search.empty()) search.pop_back();
  } else {
    is_typing_ = false;
    if (key.kind != Key::Kind::escape) return;
    search.clear();
  }
  line_cursor_ = {};
  is_stale_ = true;
}

void Dashboard::move_cursor(int64_t rows) {
  const std::vector<uint64_t> ids = row_ids();
  if (ids.empty()) return;
  Cursor& at = cursor();
  at.row = std::clamp<int64_t>(static_cast<int64_t>(at.row) + rows, 0, std::ssize(ids) - 1);
  at.follows = ids[at.row];
  const bool nears_last_row = at.row + page_rows_ >= ids.size();
  if (page_ == Page::lines && nears_last_row && view_->row_count > ids.size()) is_stale_ = true;
}

void Dashboard::open_row() {
  const std::vector<uint64_t> ids = row_ids();
  if (cursor().row >= ids.size()) return;
  if (page_ == Page::processes) return watch(processes_[process_cursor_.row].pid);
  const profile::LiveRow& row = view_->rows[line_cursor_.row];
  if (row.line == profile::LineId::none) return;
  line_cursor_.follows = ids[line_cursor_.row];
  steps_.push_back({row_label(row), std::exchange(line_cursor_, {}), std::exchange(query_.search, {})});
  query_.path.push_back(row.line);
  drop_rows();
}

void Dashboard::go_back() {
  if (page_ != Page::lines) return open_page(Page::lines);
  if (!query_.search.empty()) {
    query_.search.clear();
    is_stale_ = true;
  } else if (!steps_.empty()) {
    line_cursor_ = steps_.back().cursor;
    query_.search = steps_.back().search;
    steps_.pop_back();
    query_.path.pop_back();
    drop_rows();
  }
}

// Until the next answer, the rows would stand under a title that is not theirs.
void Dashboard::drop_rows() {
  view_->rows.clear();
  view_->row_count = 0;
  is_stale_ = true;
}

void Dashboard::watch(int64_t pid) {
  open_page(Page::lines);
  if (std::exchange(query_.pid, pid) == pid) return;
  query_.path.clear();
  query_.search.clear();
  steps_.clear();
  recent_.clear();
  view_.reset();
  line_cursor_ = {};
  has_ended_ = false;
  is_paused_ = false;
}

void Dashboard::open_page(Page page) {
  page_ = page;
  is_typing_ = false;
  process_cursor_.follows = query_.pid;
  is_stale_ = true;
}

}  // namespace tracelens::viewer
