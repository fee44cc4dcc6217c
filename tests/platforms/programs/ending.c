// usage: ending WAY. Exits 7.
#include <err.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char** words) {
  const char* way = words[count - 1];
  if (strcmp(way, "exit") == 0) exit(7);
  if (strcmp(way, "err") == 0) err(7, "way %s", way);
  if (strcmp(way, "errx") == 0) errx(7, "way %s", way);
  return 7;
}
