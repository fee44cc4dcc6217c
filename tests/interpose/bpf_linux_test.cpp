// Random filters, with the kernel as the oracle.
#include "interpose/platform/bpf_linux.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <random>

namespace tracelens::platform {
namespace {

// It allows every call but getppid, which fails with an error made from the arguments.
std::vector<BpfInstruction> random_filter(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<int> choices) { return *(choices.begin() + random() % choices.size()); };
  const auto code = [](int bits) { return static_cast<uint16_t>(bits); };
  std::vector<BpfInstruction> program{{BPF_LD | BPF_W | BPF_ABS, 0, 0, 0},
                                      {BPF_JMP | BPF_JEQ, 1, 0, SYS_getppid},
                                      {BPF_RET, 0, 0, kSeccompAllow},
                                      {BPF_ST, 0, 0, 0},
                                      {BPF_ST, 0, 0, 1}};
  for (int step = 0; step < 40; ++step) {
    const auto number = static_cast<uint32_t>(random());
    const int operand = pick({BPF_K, BPF_X});
    const BpfInstruction choices[] = {
        {BPF_LD | BPF_W | BPF_ABS, 0, 0, 16 + number % 12 * 4},
        {code(pick({BPF_LD, BPF_LDX}) | pick({BPF_IMM, BPF_LEN})), 0, 0, number},
        {code(pick({BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM, BPF_ST, BPF_STX})), 0, 0, number % 2},
        {code(BPF_ALU | operand | pick({BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR})), 0, 0, number},
        {code(BPF_ALU | pick({BPF_LSH, BPF_RSH, BPF_DIV, BPF_NEG})), 0, 0, 1 + number % 7},
        {code(BPF_JMP | operand | pick({BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET})), 0, 1, number},
        {BPF_JMP | BPF_JA, 0, 0, number % 2},
        {code(BPF_MISC | pick({BPF_TAX, BPF_TXA})), 0, 0, 0}};
    program.push_back(choices[random() % std::size(choices)]);
  }
  program.insert(program.end(), {{BPF_ALU | BPF_ADD, 0, 0, 0},
                                 {BPF_ALU | BPF_AND, 0, 0, 0x7ff},
                                 {BPF_ALU | BPF_OR, 0, 0, SECCOMP_RET_ERRNO | 0x800},
                                 {BPF_RET | BPF_A, 0, 0, 0}});
  return program;
}

TEST(Bpf, GivesTheKernelsAnswer) {
  void* page = mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int& kernels_error = *static_cast<int*>(page);
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    std::vector<BpfInstruction> program = random_filter(random);
    BpfInput input{SYS_getppid};
    for (uint64_t& argument : input.arguments) argument = uint64_t{random()} << 32 | random();
    const pid_t child = fork();
    if (child == 0) {
      const sock_fprog filter{static_cast<uint16_t>(program.size()), reinterpret_cast<sock_filter*>(program.data())};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      const auto [a, b, c, d, e, f] = input.arguments;
      if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) syscall(SYS_getppid, a, b, c, d, e, f);
      kernels_error = errno;
      _exit(0);
    }
    waitpid(child, nullptr, 0);
    EXPECT_EQ(run_filter(program, input), SECCOMP_RET_ERRNO | kernels_error) << "seed " << seed;
  }
}

TEST(Bpf, AProgramThatRunsOffItsEndForbids) {
  const BpfInstruction program[] = {{BPF_JMP | BPF_JA, 0, 0, 5}, {BPF_RET, 0, 0, kSeccompAllow}};
  EXPECT_EQ(run_filter(program, {}), kSeccompKill);
}

}  // namespace
}  // namespace tracelens::platform
