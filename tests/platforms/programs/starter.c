// Becomes the program that its arguments name, as a container's first process often does.
#include <unistd.h>

int main(int count, char** words) { return count > 1 && execv(words[1], words + 1); }
