// What the kernel starts for an aarch64 program, as "launcher PATH ARGV0 ARGUMENT...". It is linked statically, and
// hands the loader's variables to the emulated program alone, since qemu's own loader would obey them too.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char** words) {
  char* command[count + 20];
  int length = 0;
  command[length++] = QEMU;
  command[length++] = "-L";
  command[length++] = ROOT;
  // With large pages, qemu 7.2 faults on SVE loads from the end of the loader's last page.
  command[length++] = "-cpu";
  command[length++] = "max,sve=off";
  command[length++] = "-p";
  command[length++] = PAGE;
  char** kept = environ;
  for (char** entry = environ; *entry != NULL; ++entry) {
    if (strncmp(*entry, "LD_", 3) == 0 && length < 14) {
      command[length++] = "-E";
      command[length++] = *entry;
    } else {
      *kept++ = *entry;
    }
  }
  *kept = NULL;
  command[length++] = "-0";
  command[length++] = words[2];
  command[length++] = words[1];
  for (int number = 3; number <= count; ++number) command[length++] = words[number];
  execv(command[0], command);
  perror(command[0]);
  return 127;
}
