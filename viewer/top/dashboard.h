// What `top` shows and what its keys do. It knows neither the terminal nor the collector.
#pragma once

#include "collector/profile/live_view.h"
#include "viewer/top/picture.h"

namespace tracelens::viewer {

class Dashboard {
 public:
  // What a key asks of the caller.
  enum class Action : uint8_t { none, quit, snapshot, snapshot_with_holders };

  // `quit_label` says what q does.
  Dashboard(profile::LiveQuery query, std::string quit_label)
      : query_(std::move(query)), quit_label_(std::move(quit_label)) {}

  // Whether a key has changed what is wanted, so that the answer to an earlier query is of no use.
  bool is_stale() const { return is_stale_; }
  profile::LiveQuery next_query(bool is_sample_due);
  void show(profile::LiveView answer);
  // In the last line, until the next key.
  void say(std::string_view message, Style style);

  Action press(Key key);
  // In dashboard_picture.cpp.
  Picture draw(ScreenSize size);

  // The latest answer about a running process, if there has been one.
  const std::optional<profile::LiveView>& view() const { return view_; }
  profile::LiveOrder order() const { return query_.order; }
  bool shows_callers() const { return !query_.path.empty(); }

 private:
  enum class Page : uint8_t { lines, processes, help };

  struct Cursor {
    size_t row = 0;
    size_t first_shown = 0;
    // Once the user has moved it, it stays with its line or process when the order changes.
    std::optional<uint64_t> follows;
  };
  // A row whose callers were opened.
  struct Step {
    std::string label;
    Cursor cursor;
    std::string search;
  };

  Action press_character(char byte);
  void edit_search(Key key);
  void move_cursor(int64_t rows);
  void open_row();
  void go_back();
  void watch(int64_t pid);
  void open_page(Page page);
  void drop_rows();
  void note_recent(const profile::LiveSummary& summary);
  Cursor& cursor() { return page_ == Page::processes ? process_cursor_ : line_cursor_; }
  std::vector<uint64_t> row_ids() const;

  void draw_heading(ScreenSize size, Picture& picture) const;
  void draw_table(std::vector<Line> table, size_t rows, Picture& picture);
  Line table_title(size_t columns) const;
  Line last_line() const;

  profile::LiveQuery query_;
  const std::string quit_label_;
  std::optional<profile::LiveView> view_;
  std::vector<profile::LiveProcessRow> processes_;
  std::vector<profile::TimePoint> recent_;  // A point for each sample.
  std::vector<Step> steps_;
  Cursor line_cursor_;
  Cursor process_cursor_;
  Page page_ = Page::lines;
  size_t page_rows_ = 20;
  std::optional<Span> message_;
  bool is_stale_ = false;
  bool is_paused_ = false;
  bool is_frozen_ = false;  // It is paused, and no sample that was asked for earlier can still come.
  bool is_typing_ = false;
  bool has_ended_ = false;
  bool charts_recent_ = false;
};

}  // namespace tracelens::viewer
