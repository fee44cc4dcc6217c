#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "cli/launch/channel.h"
#include "cli/launch/notify_relay.h"
#include "cli/launch/program_process.h"
#include "cli/launch/system.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {
namespace {

constexpr char kNotifyVariable[] = "NOTIFY_SOCKET";
constexpr size_t kMostDescriptors = 253;  // The kernel's SCM_MAX_FD.
constexpr size_t kLongestNotification = 65536;

struct Notification {
  std::string text;
  std::vector<Descriptor> descriptors;
  ucred sender{};
};

struct alignas(cmsghdr) ControlBuffer {
  char bytes[CMSG_SPACE(kMostDescriptors * sizeof(int)) + CMSG_SPACE(sizeof(ucred))] = {};
};

std::optional<Notification> receive_notification(const Descriptor& socket, int flags) {
  Notification notification{.text = std::string(kLongestNotification, '\0')};
  ControlBuffer control;
  iovec text{notification.text.data(), notification.text.size()};
  msghdr header{.msg_iov = &text, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  const ssize_t length = recvmsg(socket.get(), &header, flags | MSG_CMSG_CLOEXEC);
  if (length < 0) return std::nullopt;
  notification.text.resize(length);
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) std::memcpy(&notification.sender, CMSG_DATA(part), sizeof(ucred));
    if (part->cmsg_type != SCM_RIGHTS) continue;
    std::vector<int> numbers((part->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(numbers.data(), CMSG_DATA(part), numbers.size() * sizeof(int));
    for (const int number : numbers) notification.descriptors.emplace_back(number);
  }
  return notification;
}

void send_notification(const Descriptor& socket, Notification& notification) {
  ControlBuffer control;
  iovec text{notification.text.data(), notification.text.size()};
  msghdr header{.msg_iov = &text, .msg_iovlen = 1};
  if (!notification.descriptors.empty()) {
    std::vector<int> numbers;
    numbers.reserve(notification.descriptors.size());
    for (const Descriptor& descriptor : notification.descriptors) numbers.push_back(descriptor.get());
    const size_t bytes = numbers.size() * sizeof(int);
    header.msg_control = &control;
    header.msg_controllen = CMSG_SPACE(bytes);
    cmsghdr* part = CMSG_FIRSTHDR(&header);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    part->cmsg_len = CMSG_LEN(bytes);
    std::memcpy(CMSG_DATA(part), numbers.data(), bytes);
  }
  retry([&] { return sendmsg(socket.get(), &header, MSG_NOSIGNAL); });
}

// Connects anew each time, as the manager's socket is replaced when it restarts.
void notify_manager(const std::string& name, Notification& notification) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = name.copy(address.sun_path, sizeof address.sun_path);
  if (name.starts_with('@')) address.sun_path[0] = '\0';
  const Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (connect(manager.get(), reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + length) == 0) {
    send_notification(manager, notification);
  }
}

// systemd knows a service's processes by their control group.
bool shares_our_control_groups(pid_t process) {
  const auto groups_of = [](const std::string& name) {
    std::string text;
    std::getline(std::ifstream("/proc/" + name + "/cgroup"), text, '\0');
    return text;
  };
  const std::string own = groups_of("self");
  return !own.empty() && groups_of(std::to_string(process)) == own;
}

// Takes MAINPID= out of a message, since `run` stays the manager's main process and stands in for the new one.
std::optional<pid_t> take_main_pid(std::string& text) {
  std::optional<pid_t> pid;
  std::string rest;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("MAINPID=")) {
      pid = std::atoi(line.c_str() + std::strlen("MAINPID="));
    } else if (!line.starts_with("MAINPIDFDID=")) {
      rest += line + '\n';
    }
  }
  if (pid) text = rest;
  return pid;
}

}  // namespace

NotifyRelay::NotifyRelay() {
  const char* name = std::getenv(kNotifyVariable);
  if (name == nullptr || (name[0] != '/' && name[0] != '@')) return;
  if (std::getenv(kServicePidVariable) != nullptr && !names_process(kServicePidVariable, getpid())) return;
  manager_ = name;

  // Binding with no name gives a unique one in the abstract namespace, which leaves no file behind.
  socket_ = Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  sockaddr_un address{.sun_family = AF_UNIX};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes) != 0 ||
      bind(socket_.get(), generic, sizeof address.sun_family) != 0 ||
      getsockname(socket_.get(), generic, &length) != 0) {
    platform::fail("create a socket for the service's notifications");
  }
  address.sun_path[0] = '@';
  setenv(kNotifyVariable, address.sun_path, 1);
  // A process that is named in MAINPID= may outlive its parent, and we must learn how it ends.
  adopt_orphans();
}

NotifyRelay::~NotifyRelay() {
  if (deputy_ == 0) return;
  to_deputy_ = Descriptor();
  waitpid(deputy_, nullptr, 0);
}

void NotifyRelay::start_deputy() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return;
  Descriptor near(ends[0]);
  Descriptor far(ends[1]);
  const pid_t child = fork_helper(far);
  if (child == 0) {
    while (std::optional<Notification> notification = receive_notification(far, 0)) {
      if (notification->text.empty()) break;
      notify_manager(manager_, *notification);
    }
    _exit(0);
  }
  if (child < 0) return;
  deputy_ = child;
  to_deputy_ = std::move(near);
}

pid_t NotifyRelay::relay(pid_t main) {
  while (std::optional<Notification> notification = receive_notification(socket_, MSG_DONTWAIT)) {
    // Anybody can write to an abstract socket.
    const ucred sender = notification->sender;
    if (sender.pid != main && sender.uid != getuid() && !shares_our_control_groups(sender.pid)) continue;

    const std::optional<pid_t> named = take_main_pid(notification->text);
    const bool is_from_main = sender.pid == main;
    if (named > 1 && named != getpid() && shares_our_control_groups(*named)) main = *named;
    if (notification->text.empty()) continue;
    if (is_from_main || sender.pid == main) {
      notify_manager(manager_, *notification);
    } else {
      if (deputy_ == 0) start_deputy();
      send_notification(to_deputy_, *notification);
    }
  }
  return main;
}

}  // namespace tracelens::launch
