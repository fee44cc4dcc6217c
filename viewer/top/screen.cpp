#include "viewer/top/screen.h"

#include <fmt/format.h>
#include <langinfo.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <csignal>
#include <cwchar>
#include <map>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "viewer/top/curses_library.h"

namespace tracelens::viewer {
namespace {

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
volatile std::sig_atomic_t has_ending_signal = 0;

// A container often has the variables of a locale, and not its files.
bool choose_utf8_locale() {
  if (std::setlocale(LC_CTYPE, "") == nullptr) std::setlocale(LC_CTYPE, "C.UTF-8");
  return std::string_view(nl_langinfo(CODESET)) == "UTF-8";
}

void open_terminal(FILE* input) {
  // Otherwise Esc takes a second, in case it starts the sequence of another key.
  setenv("ESCDELAY", "50", 0);
  if (curses().newterm(nullptr, stdout, input) != nullptr) return;
  // Most terminals of today understand these, and a container seldom has the description of any other.
  for (const char* common : {"xterm-256color", "xterm", "vt100"}) {
    if (curses().newterm(common, stdout, input) != nullptr) return;
  }
  throw UserError(fmt::format("there is no description of the terminal '{}'. Install ncurses-base, or use --once.",
                              variable("TERM")));
}

bool start_colours() {
  if (!variable("NO_COLOR").empty() || curses().start_color() == ERR) return false;
  if (curses().use_default_colors() == ERR) return false;
  // Each colour's pair has that colour's number.
  for (const short colour : {COLOR_RED, COLOR_GREEN, COLOR_YELLOW, COLOR_CYAN}) curses().init_pair(colour, colour, -1);
  return true;
}

chtype attributes_of(Style style, bool has_colours) {
  const auto in = [&](chtype colour) { return has_colours ? NCURSES_BITS(colour, 0) : A_NORMAL; };
  if (style == Style::strong) return A_BOLD;
  if (style == Style::faint) return A_DIM;
  if (style == Style::code) return A_BOLD | in(COLOR_CYAN);
  if (style == Style::good) return in(COLOR_GREEN);
  if (style == Style::notice) return in(COLOR_YELLOW);
  return style == Style::bad ? A_BOLD | in(COLOR_RED) : A_NORMAL;
}

// One character for one, so that columns stay aligned.
std::string in_ascii(std::string_view text) {
  static const std::map<std::string_view, char> kStandIns{{"▁", '_'}, {"▂", '_'}, {"▃", '.'}, {"▄", '-'},
                                                          {"▅", '='}, {"▆", '='}, {"▇", '#'}, {"█", '#'},
                                                          {"…", '~'}, {"←", '<'}, {"▾", '*'}, {"└", '`'}};
  std::string ascii;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    for (end = at + 1; end < text.size() && (text[end] & 0xc0) == 0x80;) ++end;
    const auto stand_in = kStandIns.find(text.substr(at, end - at));
    ascii += end == at + 1 ? text[at] : stand_in != kStandIns.end() ? stand_in->second : '?';
  }
  return ascii;
}

// The start of the text that fits into `room` columns, which it takes from those.
std::string take_columns(std::string_view text, size_t& room) {
  std::string fitting;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    const size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool is_whole = bytes >= 1 && bytes <= text.size();
    const int width = is_whole ? wcwidth(character) : -1;
    const size_t columns = width < 0 ? 1 : width;
    if (columns > room) {
      fitting.append(std::exchange(room, 0), ' ');
      break;
    }
    room -= columns;
    fitting += width < 0 ? "?" : text.substr(0, bytes);
    text.remove_prefix(is_whole ? bytes : 1);
  }
  return fitting;
}

Key key_for(int code) {
  using Kind = Key::Kind;
  static const std::map<int, Kind> kKinds{{KEY_UP, Kind::up},
                                          {KEY_DOWN, Kind::down},
                                          {KEY_LEFT, Kind::left},
                                          {KEY_RIGHT, Kind::right},
                                          {KEY_PPAGE, Kind::page_up},
                                          {KEY_NPAGE, Kind::page_down},
                                          {KEY_HOME, Kind::home},
                                          {KEY_END, Kind::end},
                                          {KEY_ENTER, Kind::enter},
                                          {'\n', Kind::enter},
                                          {'\r', Kind::enter},
                                          {KEY_BACKSPACE, Kind::backspace},
                                          {'\b', Kind::backspace},
                                          {0x7f, Kind::backspace},
                                          {0x1b, Kind::escape},
                                          {'C' & 0x1f, Kind::interrupt},
                                          {'\\' & 0x1f, Kind::interrupt}};
  if (const auto known = kKinds.find(code); known != kKinds.end()) return {known->second};
  return code >= ' ' && code <= 0xff ? Key{Kind::character, static_cast<char>(code)} : Key{};
}

}  // namespace

struct Screen::State {
  std::unique_ptr<FILE, int (*)(FILE*)> own_input{nullptr, std::fclose};
  FILE* input = stdin;
  WINDOW* window = nullptr;
  bool is_utf8 = choose_utf8_locale();
  bool has_colours = false;
  std::map<int, void (*)(int)> old_handlers;
};

Screen::Screen() : state_(std::make_unique<State>()) {
  if (isatty(STDIN_FILENO) != 1) {
    state_->own_input.reset(std::fopen("/dev/tty", "re"));
    state_->input = state_->own_input.get();
    if (state_->input == nullptr) throw UserError("there is no terminal to read keys from. Use --once.");
  }
  // First, or ncurses would take these signals and end the process without a word to the collector.
  for (const int signal : kEndingSignals) {
    state_->old_handlers[signal] = std::signal(signal, [](int /*signal*/) { has_ending_signal = 1; });
  }
  open_terminal(state_->input);
  curses().raw();
  curses().noecho();
  curses().curs_set(0);
  state_->has_colours = start_colours();
  // A window of no size is the whole screen, and ncurses keeps it so.
  state_->window = curses().newwin(0, 0, 0, 0);
  curses().keypad(state_->window, true);
}

Screen::~Screen() {
  curses().delwin(state_->window);
  curses().endwin();
  for (const auto& [signal, handler] : state_->old_handlers) std::signal(signal, handler);
}

ScreenSize Screen::size() const {
  return {static_cast<size_t>(std::max(curses().getmaxx(state_->window), 1)),
          static_cast<size_t>(std::max(curses().getmaxy(state_->window), 1))};
}

void Screen::draw(const Picture& picture) {
  WINDOW* const window = state_->window;
  const auto [columns, rows] = size();
  const auto put = [&](const std::string& text, chtype attributes) {
    curses().wattrset(window, static_cast<int>(attributes));
    curses().waddnstr(window, text.data(), static_cast<int>(text.size()));
  };
  curses().werase(window);
  for (size_t row = 0; row < std::min(rows, picture.lines.size()); ++row) {
    const bool is_selected = picture.selected == row;
    size_t room = columns;
    curses().wmove(window, static_cast<int>(row), 0);
    for (const Span& span : picture.lines[row]) {
      put(take_columns(state_->is_utf8 ? span.text : in_ascii(span.text), room),
          is_selected ? A_REVERSE : attributes_of(span.style, state_->has_colours));
    }
    if (is_selected) put(std::string(room, ' '), A_REVERSE);
  }
  curses().wrefresh(window);
}

std::optional<Key> Screen::wait_for_key(std::chrono::milliseconds patience) {
  curses().wtimeout(state_->window, static_cast<int>(patience.count()));
  const int code = curses().wgetch(state_->window);
  if (code == ERR) return std::nullopt;
  // In raw mode Ctrl-Z is a key. ncurses puts the terminal back for as long as the job is stopped.
  if (code == ('Z' & 0x1f)) kill(0, SIGTSTP);
  return key_for(code);
}

bool Screen::must_close() const { return has_ending_signal != 0 || isatty(fileno(state_->input)) != 1; }

}  // namespace tracelens::viewer
