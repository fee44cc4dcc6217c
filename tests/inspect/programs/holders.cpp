// Keeps known numbers of pages in each kind of holder. Each line of input adds 300 to g_server's metrics.
#include <unistd.h>

#include <atomic>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

struct Page {
  char text[10000] = "a secret of the program";
};

[[gnu::noinline]] std::shared_ptr<Page> render() { return std::make_shared<Page>(); }

struct Metrics {
  long requests = 0;
  std::unordered_map<std::string, std::shared_ptr<Page>> last_by_key;
};

struct Store {
  std::map<int, Page> by_id;
  std::list<Page> history;
};

struct Plugin {
  virtual ~Plugin() = default;
};

struct Recorder : Plugin {
  std::vector<Page> tape;
};

struct Session {
  int id = 0;
  std::vector<Page> unsent;
};

struct Server {
  int port = 0;
  Metrics metrics;
  std::vector<std::shared_ptr<Page>> recent;
  std::deque<std::shared_ptr<Page>> queue;
  std::unique_ptr<Store> store = std::make_unique<Store>();
  std::shared_ptr<Store> archive = std::make_shared<Store>();
  std::unique_ptr<Plugin> plugin;
  std::vector<Session> sessions;

  [[gnu::noinline]] void handle() { metrics.last_by_key[std::to_string(metrics.requests++)] = render(); }
};

struct Node {
  Node* next;
  Page* page;
};

struct Link {
  Link *next, *prev;
};

struct Odd {
  std::deque<Session> waiting;
  Link head{&head, &head};
  std::ostringstream log;
  std::variant<std::unique_ptr<Session>, std::function<void()>> job;
} g_odd;

[[gnu::noinline]] void fill_odd() {
  for (int i = 0; i < 100; ++i) g_odd.waiting.emplace_back().unsent.resize(2);
  for (int i = 0; i < 65; ++i) {
    Link* link = new (new Page) Link{&g_odd.head, g_odd.head.prev};
    g_odd.head.prev = link->prev->next = link;
  }
  g_odd.log.str(std::string(75 * sizeof(Page), 'x'));
  g_odd.job = std::function<void()>([pages = std::vector<Page>(85)] {});
}

Server* g_server;
Node* g_list;
std::map<int, Page> g_walked;
std::map<int, Page>::iterator g_cursor;
std::vector<std::shared_ptr<Page>> g_left, g_right;
std::map<int, std::shared_ptr<Session>> g_sessions;
std::map<int, std::shared_ptr<Page>> g_counted;
Session* g_tenant;
Session** g_visit;
thread_local std::vector<std::unique_ptr<Page>> t_scratch;

[[gnu::noinline]] void escape(const void* address) { asm volatile("" : : "r"(address) : "memory"); }

[[gnu::noinline]] std::list<Page>& registry() {
  static std::list<Page> pages;
  return pages;
}

[[gnu::noinline]] Node* make_list(int length) {
  Node* head = nullptr;
  for (int i = 0; i < length; ++i) {
    Page* page = new Page;
    head = new Node{head, page};
  }
  return head;
}

[[gnu::noinline]] void lose() {
  escape(make_list(30));
  Node* ring = make_list(20);
  Node* last = ring;
  while (last->next != nullptr) last = last->next;
  last->next = ring;
  escape(ring);
}

[[gnu::noinline]] void fill_server() {
  g_server = new Server;
  for (int i = 0; i < 500; ++i) g_server->handle();
  for (int i = 0; i < 110; ++i) g_server->recent.push_back(render());
  for (int i = 0; i < 120; ++i) g_server->queue.push_back(render());
  for (int i = 0; i < 130; ++i) g_server->store->by_id[i];
  g_server->store->history.resize(140);
  g_server->archive->history.resize(150);
  auto recorder = std::make_unique<Recorder>();
  recorder->tape.resize(160);
  g_server->plugin = std::move(recorder);
  g_server->sessions.resize(10);
  for (Session& session : g_server->sessions) session.unsent.resize(17);
}

[[gnu::noinline]] void fill_others() {
  g_list = make_list(180);
  for (int i = 0; i < 190; ++i) g_walked[i];
  g_cursor = g_walked.find(50);
  for (int i = 0; i < 200; ++i) t_scratch.push_back(std::make_unique<Page>());
  for (int i = 0; i < 40; ++i) g_left.push_back(render());
  g_right = g_left;
  for (int i = 0; i < 50; ++i) g_left.push_back(render());
  registry().resize(60);
  g_tenant = new Session{1, std::vector<Page>(70)};
  g_visit = new Session*(g_tenant);
  for (int i = 0; i < 8; ++i) {
    auto session = std::make_shared<Session>();
    session->unsent.resize(10);
    g_sessions[i] = session;
  }
  for (int i = 0; i < 90; ++i) {
    Page* page = new Page;
    std::shared_ptr<Page> counted(page);
    g_counted[i] = counted;
  }
  lose();
}

[[gnu::noinline]] void walk(std::map<int, Page>* mains, std::atomic<bool>* is_ready) {
  auto in_global = g_walked.find(100);
  auto in_local = mains->find(100);
  escape(&in_global);
  escape(&in_local);
  // Its frames are the same from here on, so two snapshots find the same holders in them.
  *is_ready = true;
  for (;;) pause();
}

// Old addresses in the frames that are still to be used would keep the lost blocks alive.
[[gnu::noinline]] void wipe_stack() {
  char zeros[32768] = {};
  escape(zeros);
}

int main() {
  fill_server();
  fill_others();
  fill_odd();
  wipe_stack();
  std::map<int, Page> table;
  for (int i = 0; i < 210; ++i) table[i];
  std::atomic<bool> is_ready{false};
  std::thread(walk, &table, &is_ready).detach();
  while (!is_ready) std::this_thread::yield();
  for (char line = 0; write(1, "ready\n", 6) == 6 && read(0, &line, 1) == 1;) {
    for (int i = 0; i < 300; ++i) g_server->handle();
  }
  escape(&table);
  _exit(0);
}
