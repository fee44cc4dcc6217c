import type { Process } from "../profile/schema";

export function diagnose({ rss }: Process): string | null {
  if (!rss || rss.retained_bytes < 2 ** 23 || rss.retained_bytes < rss.total_bytes / 2) return null;
  return "Most resident memory was freed by the program but kept by the allocator: retention or fragmentation, not a leak.";
}
